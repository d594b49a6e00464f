// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a DFL card's loaded designs, faults and sensors.
#include "backend/dfl/card.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "backend/sysfs.h"

namespace sfpga::dfl {
namespace {

// Adds the ports' designs and faults to `state`. Tells whether a port is being loaded or reset.
bool read_ports(const Card &card, const BoardContext &context, BoardState &state) {
  bool is_working = false;
  Strings ids;
  for (const auto &[id, port] : card.ports) {
    const Part part = id < region_count(context.board) ? id : whole_board;
    Record record = Record::look(port_record(context, id));
    is_working = is_working || record.is_under_way();
    const std::string held =
        record.is_under_way() ? "" : why_held_in_reset(context, id, port, record);
    if (!held.empty()) state.faults.push_back({part, held, true});
    if (const std::string why = why_stopped(id, port); !why.empty())
      state.faults.push_back({part, why});
    // Some cards have no afu_id.
    const auto afu = sysfs::read_uuid(port.dir / "afu_id");
    if (afu && part != whole_board) state.loaded[part] = *afu;
    if (afu && !contains(ids, *afu)) ids.push_back(*afu);
  }
  if (!ids.empty()) state.loaded[whole_board] = join(ids);
  return is_working;
}

void read_errors(const Path &file, std::string_view what, BoardState &state) {
  if (const auto errors = sysfs::find_number(file); errors > 0U)
    state.faults.push_back({whole_board, fmt::format("{} {:#x}", what, *errors)});
}

void read_memory(const Card &card, BoardState &state) {
  for (const Path &ready : expand_glob(card.fme, "dfl_dev.*/inf*_init_done")) {
    const std::string name = split(ready.filename().native(), "_").front();
    if (sysfs::find_number(ready.parent_path() / (name + "_cal_fail")) > 0U) {
      state.faults.push_back({whole_board, "its memory reports " + name + "_cal_fail"});
    } else if (sysfs::find_number(ready) == 0U) {
      state.faults.push_back({whole_board, "its memory interface " + name + " is not ready"});
    }
  }
}

// Reads the engine's own sensors, or else the board controller's, which are several levels down.
void read_sensors(const Card &card, BoardState &state) {
  const Strings on_the_die{"FPGA Core Temp", "FPGA Die Temp", "FPGA FABRIC", "FPGA 1 Temp",
                           "FPGA 2 Temp"};
  for (const std::string level :
       {"", "*/*/", "dfl*/*/spi_master/*/*/*/", "dfl*/spi_master/*/*/*/"}) {
    for (const Path &device : expand_glob(card.fme, level + "hwmon/*")) {
      state.note_sensor(sensor::temperature, level.empty()
                                                 ? hwmon::first(device, "temp")
                                                 : hwmon::highest(device, "temp", on_the_die));
      state.note_sensor(sensor::power, hwmon::first(device, "power"));
    }
  }
}

// Gives the sequence number of the last message about each device that has missed a reset.
std::map<std::string, std::uint64_t> read_missed_resets(const HostDirs &host) {
  std::map<std::string, std::uint64_t> missed;
  const FileDescriptor log(open((host.dev + "/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::array<char, 8192> buffer{};
  for (;;) {
    // Each read gives one message, as "LEVEL,SEQUENCE,TIME,FLAGS;DRIVER DEVICE: TEXT".
    const ssize_t size = read(log.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EPIPE) continue;  // The next message has been overwritten.
    if (size <= 0) return missed;
    const std::string_view message(buffer.data(), static_cast<std::size_t>(size));
    // Older kernels have the second wording.
    const std::size_t end = std::min(message.find(": timeout, failure to disable device"),
                                     message.find(": timeout, fail to reset device"));
    if (end == std::string_view::npos) continue;
    const Strings fields = split(message.substr(0, end), ", ");
    if (fields.size() > 2) missed[fields.back()] = parse_unsigned(fields[1]).value_or(0);
  }
}

// The driver resets a port at its last close and when it is bound, and tells nobody but the
// kernel's log if the port does not answer. On a card without afu_id that is the only sign of it.
bool has_missed_reset(const BoardContext &board, const Port &port) {
  if (board.work_dir.empty()) return false;  // No record tells which messages are old.
  auto missed = read_missed_resets(board.board.model.host);
  // Newer kernels name the PCI function, and not the port.
  const std::uint64_t last = std::max(missed[port.dir.filename()], missed[port.function]);
  return last > parse_unsigned(read_file(log_record(board)).value_or("")).value_or(0);
}

}  // namespace

Result<BoardState> read_state(const BoardContext &context) {
  const Board &board = context.board;
  const Record binding = Record::look(binding_record(context));
  if (binding.is_under_way()) return fail("its driver is being bound again");
  BoardState state;
  if (!binding.unfinished().empty()) {
    state.devices = unprobed(board);
    state.devices.error = "its driver was being bound again, and that did not end";
    state.faults = {{whole_board, state.devices.error, true}};
    return state;
  }

  const Card card = TRY(read_card(board.model.host, board.address));
  state.devices = TRY(read_devices(card, board));
  state.devices.error = error_of(
      read_shell(card, state.shell).and_then([&] { return check_suits(card, board.model); }));
  if (!card.error.empty()) return state;
  if (has_lost_a_port(card, board.model))
    state.faults.push_back({whole_board, "one of its ports was released", true});
  read_errors(card.fme / "errors/catfatal_errors", "it reports the fatal errors", state);
  read_memory(card, state);
  // Reading fme_errors waits for the end of a load. So it is left out during our loads, and the
  // ports are read again after it, since a load by root holds a port in reset too.
  if (BoardState before; !read_ports(card, context, before))
    read_errors(card.fme / "errors/fme_errors", "its engine reports the errors", state);
  read_ports(card, context, state);
  read_sensors(card, state);
  return state;
}

std::string why_held_in_reset(const BoardContext &board, Part id, const Port &port,
                              Record &record) {
  const std::string held = fmt::format("port {} is held in reset", id);
  if (!record.unfinished().empty())
    return fmt::format("{} since {} failed", held, record.unfinished());
  // Another program's call may have failed, or the driver's reset at a close.
  if (path_exists(port.dir / "afu_id")) return sysfs::is_busy(port.dir / "afu_id") ? held : "";
  if (!has_missed_reset(board, port)) return "";
  // The kernel's log forgets the failure, and the driver does not.
  static_cast<void>(record.begin("a reset"));
  return held + " since a reset failed";
}

std::string why_stopped(Part id, const Port &port) {
  constexpr std::uint64_t fully_throttled = 6;
  if (sysfs::find_number(port.dir / "power_state") != fully_throttled) return "";
  return fmt::format("port {} is stopped for heat or power", id);
}

Status forget_missed_resets(const BoardContext &board) {
  std::uint64_t last = 0;
  for (const auto &entry : read_missed_resets(board.board.model.host))
    last = std::max(last, entry.second);
  return replace_file(log_record(board), std::to_string(last), 0600, Durability::until_reboot);
}

}  // namespace sfpga::dfl
