// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/jtag/loader.h"

#include <sys/mount.h>

#include <charconv>

#include "backend/jtag/families.h"
#include "confine/device_view.h"
#include "process/program.h"

namespace sfpga::jtag {
namespace {

enum class User { root, loader };

Status keep_to_cable(const UsbCable &cable, User user) {
  TRY(enter_own_mounts());
  TRY(hide_other_cables({cable.node()}));
  if (user == User::root) return {};
  const Path folder = Path(cable.node().path).parent_path();
  if (mount("slurm-fpga", folder.c_str(), "tmpfs", MS_NOSUID, "mode=755,size=64k") != 0)
    return fail_errno("cannot cover {}", folder.native());
  TRY(make_own_node(cable.node().path, cable.node(), loader_uid));
  return give_up_root(loader_uid);
}

Result<std::string> run_loader(const BoardContext &board, User user, const Strings &arguments,
                               std::string_view input = "") {
  const UsbCable cable = TRY(find_cable(board));
  if (!cable.devices.error.empty()) return fail("{}", cable.devices.error);
  Strings command{TRY(find_loader(board.board.model))};
  append(command, cable.options);
  append(command, arguments);

  const FileDescriptor output = TRY(memory_file());
  const Status ran = run_in_child([&]() -> Status {
    TRY(keep_to_cable(cable, user));
    const ProgramOutput result = TRY(run_program(command, input));
    if (!result.succeeded) return fail("{}", result.complaint);
    return write_all(output.get(), result.output);
  });
  return_channels(cable.dir);
  TRY(ran);
  return written_to(output);
}

std::uint32_t hex_in(std::string_view word) {
  std::uint32_t number = 0;
  std::from_chars(word.begin() + (word.starts_with("0x") ? 2 : 0), word.end(), number, 16);
  return number;
}

// The loader lists each device of the chain under `index N:`, with a key and a value on each line.
std::vector<Fields> read_chain(const std::string &output, std::vector<std::uint32_t> &raw_idcodes) {
  std::vector<Fields> chain;
  for (const std::string &line : split(output, "\n")) {
    const std::string text = trimmed(line);
    const std::size_t space = std::min(text.find(' '), text.size());
    if (const std::size_t at = text.find("-> 0x"); at != std::string::npos) {
      raw_idcodes.push_back(hex_in(text.substr(at + 3)));
    } else if (text.starts_with("index ")) {
      chain.emplace_back();
    } else if (!chain.empty()) {
      chain.back()[text.substr(0, space)] = trimmed(text.substr(space));
    }
  }
  return chain;
}

}  // namespace

Result<Path> find_loader(const Model &model) {
  const std::string given = backend_settings<Settings>(model).loader;
  const Strings usual{"/usr/local/bin/openFPGALoader", "/usr/bin/openFPGALoader"};
  for (const std::string &path : given.empty() ? usual : Strings{given}) {
    if (path_exists(path)) return Path(path);
  }
  if (!given.empty()) return fail("there is no {}", given);
  return fail("openFPGALoader is not installed; install it, or name it in jtag.loader");
}

// It runs as root, because a USB-Blaster II comes back as a new device once it has its firmware.
Result<Chip> detect_chip(const BoardContext &board) {
  std::vector<std::uint32_t> raw_idcodes;
  std::vector<Fields> chain = read_chain(
      TRY(run_loader(board, User::root, {"--detect", "--verbose-level", "2"})), raw_idcodes);
  if (const unsigned index = backend_settings<Settings>(board.board.model).index; index != 0)
    chain = index <= chain.size() ? std::vector{chain[index - 1]} : std::vector<Fields>{};
  // The others are processors, such as a Zynq's.
  std::erase_if(chain, [](const Fields &device) { return !device.contains("manufacturer"); });
  if (chain.empty()) return fail("no FPGA answers on its cable; is the board switched on?");
  if (chain.size() > 1) return fail("its cable leads to several FPGAs; choose one by jtag.index");

  Fields &fpga = chain.front();
  Chip chip{hex_in(fpga["idcode"]), printable(fpga["model"])};
  // The list has no revision, by which Lattice tells some parts apart.
  for (const std::uint32_t raw : raw_idcodes) {
    if (canonical_idcode(raw) == canonical_idcode(chip.idcode)) chip.idcode = raw;
  }
  const Maker maker = maker_of(canonical_idcode(chip.idcode));
  const Strings other_families{"zynqmp", "ECP3",     "XP2",     "MachXO3D",
                               "max II", "agilex 3", "agilex 5"};
  if (maker == Maker::unknown || fpga["irlength"] != std::to_string(instruction_length(maker)) ||
      contains(other_families, fpga["family"]))
    return fail("its {} is of a family that the back end jtag cannot check or erase", chip.model);
  return chip;
}

// The loader goes by a file's name unless it is told the type, and plays any with .svf in its path.
Status send_to_chip(const BoardContext &board, const std::string &type, std::string_view data) {
  const Result<std::string> sent =
      run_loader(board, User::loader,
                 {"--quiet", "--write-sram", "--file-type", type, "/proc/self/fd/0"}, data);
  // After SVF the loader leaves the channel set to JTAG, and only another run makes it a console.
  if (type == image_format::svf) {
    const Result<UsbCable> cable = find_cable(board);
    if (cable && shares_its_console(cable->dir)) static_cast<void>(detect_chip(board));
  }
  TRY(sent);
  return {};
}

}  // namespace sfpga::jtag
