// SPDX-License-Identifier: GPL-2.0-or-later
// The driver resets a port at its last close and when it is bound, and tells nobody but the
// kernel's log if the port does not answer. On a card without afu_id that is the only sign of it.
#include "backend/dfl/faults.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "backend/dfl/record.h"

namespace sfpga::dfl {
namespace {

// For each device that has missed a reset, the sequence number of the last such message.
std::map<std::string, std::uint64_t> read_missed_resets(const HostDirs &host) {
  std::map<std::string, std::uint64_t> missed;
  const FileDescriptor log(open((host.dev + "/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::array<char, 8192> buffer{};
  for (;;) {
    // Each read gives one message, as "LEVEL,SEQUENCE,TIME,FLAGS;DRIVER DEVICE: TEXT".
    const ssize_t size = read(log.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EPIPE) continue;  // The next one has been overwritten.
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

}  // namespace

bool has_missed_reset(const BoardContext &board, const Port &port) {
  if (board.work_dir.empty()) return false;  // Nothing tells which messages are out of date.
  auto missed = read_missed_resets(board.board.model.host);
  // Newer kernels name the PCI function, and not the port.
  const std::uint64_t last = std::max(missed[port.dir.filename()], missed[port.function]);
  return last > parse_unsigned(read_file(log_record(board)).value_or("")).value_or(0);
}

Status forget_missed_resets(const BoardContext &board) {
  std::uint64_t last = 0;
  for (const auto &entry : read_missed_resets(board.board.model.host))
    last = std::max(last, entry.second);
  return replace_file(log_record(board), std::to_string(last), 0600, Durability::until_reboot);
}

}  // namespace sfpga::dfl
