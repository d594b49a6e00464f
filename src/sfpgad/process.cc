// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/process.h"

#include "core/file.h"
#include "core/text.h"

namespace sfpga {

Result<ProcessIdentity> identify_process(pid_t pid) {
  const std::string stat = TRY(read_file(fmt::format("/proc/{}/stat", pid)));
  // The command's name comes first, in parentheses, and may contain anything.
  const Strings fields = split(stat.substr(stat.rfind(')') + 1), " ");
  constexpr std::size_t state = 1;
  constexpr std::size_t start_time = 20;
  if (fields.size() <= start_time || fields[state] == "Z") return fail("process {} has ended", pid);
  const std::string boot_id = TRY(read_file("/proc/sys/kernel/random/boot_id"));
  return ProcessIdentity{pid, fields[start_time], boot_id.substr(0, boot_id.find('\n'))};
}

bool is_alive(const ProcessIdentity &process) {
  const auto now = identify_process(process.pid);
  return now && *now == process;
}

}  // namespace sfpga
