// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/jtag/families.h"

namespace sfpga::jtag {
namespace {

// A wait begins only once something has been read, as the loader would sleep on a full buffer.

// The captured instruction has DONE in bit 5 and INIT in bit 4.
constexpr const char *amd_is_done = "SIR 6 TDI (3F) TDO (21) MASK (23);\n";
// ISC_NOOP after JPROGRAM keeps the FPGA from loading itself from flash.
constexpr const char *amd_erase =
    "SIR 6 TDI (0B);\n"
    "SIR 6 TDI (14) TDO (01) MASK (03);\n"
    "RUNTEST IDLE 10000 TCK 0.1 SEC;\n"
    "SIR 6 TDI (14) TDO (01) MASK (23);\n";

// DONE is bit 8 of the status, bit 12 is BUSY, and bit 13 says that a command has failed.
std::string lattice_status(bool is_done) {
  return fmt::format(
      "SIR 8 TDI (3C);\nRUNTEST IDLE 2 TCK;\nSDR 32 TDI (00000000) TDO ({:08X}) MASK (00003100);\n",
      is_done ? 0x100 : 0);
}

// This is ISC_ENABLE, ISC_ERASE and ISC_DISABLE. Any other operand of the second would mean flash.
std::string lattice_erase(const Model &model) {
  const bool is_nexus = model.idcode.starts_with("010f");
  return fmt::format(
             "SIR 8 TDI (C6);\nSDR 8 TDI (00);\nRUNTEST IDLE 1000 TCK;\n"
             "SIR 8 TDI (0E);\nSDR 8 TDI ({});\nRUNTEST IDLE 2 TCK;\n"
             "SIR 8 TDI (3C) TDO (01) MASK (03);\nRUNTEST IDLE 1000 TCK 0.2 SEC;\n{}"
             "SIR 8 TDI (26);\nRUNTEST IDLE 1000 TCK;\n",
             is_nexus ? "00" : "01", lattice_status(false)) +
         svf_to_flush(model);
}

// A Gowin FPGA carries a command out while it is idle.
std::string gowin_commands(std::initializer_list<unsigned> codes) {
  std::string text;
  for (const unsigned code : codes)
    text += fmt::format("SIR 8 TDI ({:02X});\nRUNTEST IDLE 6 TCK;\n", code);
  return text;
}

std::string gowin_status(bool is_done) {
  constexpr unsigned done_final = 1U << 13U;
  return gowin_commands({0x41}) + fmt::format("SDR 32 TDI (00000000) TDO ({:08X}) MASK ({:08X});\n",
                                              is_done ? done_final : 0, done_final);
}

std::string gowin_erase() {
  enum : unsigned {
    noop = 0x02,
    erase_sram = 0x05,
    erase_done = 0x09,
    enable = 0x15,
    disable = 0x3a
  };
  return gowin_commands({enable, erase_sram, noop}) + "RUNTEST IDLE 60000 TCK;\n" +
         gowin_commands({erase_done, noop, disable, noop}) + gowin_status(false);
}

// CHECK_STATUS shows the pins, of which CONF_DONE is one.
std::string altera_status(unsigned bit, bool is_done) {
  const std::string zeros(bit / 4, '0');
  return fmt::format(
      "SIR 10 TDI (004);\nRUNTEST IDLE 125 TCK;\nSDR {0} TDI (0{1}) TDO ({2}{1}) MASK ({3}{1});\n",
      bit + 1, zeros, is_done ? 1U << bit % 4 : 0, 1U << bit % 4);
}

// PROGRAM erases, and then waits for data.
std::string altera_erase(const Model &model) {
  const std::optional<unsigned> bit = done_bit_of(model);
  return "SIR 10 TDI (002);\nRUNTEST IDLE 25000 TCK;\n" +
         (bit ? altera_status(*bit, false) : svf_to_flush(model));
}

}  // namespace

unsigned instruction_length(Maker maker) {
  return maker == Maker::amd ? 6 : maker == Maker::altera ? 10 : 8;
}

// This is BYPASS. Every instruction register captures 01 in its lowest bits.
std::string svf_to_flush(const Model &model) {
  const unsigned length = instruction_length(maker_of(model.idcode));
  return fmt::format("STATE IDLE;\nSIR {} TDI ({:X}) TDO (01) MASK (03);\n", length,
                     (1U << length) - 1);
}

std::string svf_to_check_done(const Model &model) {
  const Maker maker = maker_of(model.idcode);
  if (maker == Maker::amd) return amd_is_done;
  if (maker == Maker::lattice) return lattice_status(true);
  if (maker == Maker::gowin) return gowin_status(true);
  const std::optional<unsigned> bit = done_bit_of(model);
  return bit ? altera_status(*bit, true) : "";
}

// Each of these ends by reading, and so needs no flush.
std::string svf_to_erase(const Model &model) {
  const Maker maker = maker_of(model.idcode);
  if (maker == Maker::amd) return amd_erase;
  if (maker == Maker::lattice) return lattice_erase(model);
  return maker == Maker::gowin ? gowin_erase() : altera_erase(model);
}

}  // namespace sfpga::jtag
