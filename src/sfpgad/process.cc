// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/process.h"

#include "core/file.h"
#include "core/text.h"

namespace sfpga {
namespace {

// In the hierarchy that confines devices: its own under cgroup v1, and the only one under v2.
std::string cgroup_of(pid_t pid) {
  std::string unified;
  for (const std::string &line :
       split(read_file(fmt::format("/proc/{}/cgroup", pid)).value_or(""), "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    if (contains(split(line.substr(first + 1, second - first - 1)), "devices"))
      return line.substr(second + 1);
    if (line.starts_with("0::")) unified = line.substr(second + 1);
  }
  return unified;
}

}  // namespace

Result<ProcessIdentity> identify_process(pid_t pid) {
  const std::string stat = TRY(read_file(fmt::format("/proc/{}/stat", pid)));
  // The command's name comes first, in parentheses, and may contain anything.
  const Strings fields = split(stat.substr(stat.rfind(')') + 1), " ");
  constexpr std::size_t state = 1;
  constexpr std::size_t start_time = 20;
  if (fields.size() <= start_time || fields[state] == "Z") return fail("process {} has ended", pid);
  return ProcessIdentity{pid, fields[start_time], TRY(current_boot())};
}

Result<std::string> current_boot() {
  return read_file("/proc/sys/kernel/random/boot_id").map(trimmed);
}

// By the extern step's own path, since Slurm's series name a job's cgroup in different ways.
bool is_in_job_of(pid_t pid, const ProcessIdentity &extern_step) {
  const std::string path = cgroup_of(extern_step.pid);
  const std::size_t step = path.rfind("/step_extern");
  return step != std::string::npos && is_alive(extern_step) &&
         cgroup_of(pid).starts_with(path.substr(0, step + 1));
}

bool is_alive(const ProcessIdentity &process) {
  const auto now = identify_process(process.pid);
  return now && *now == process;
}

}  // namespace sfpga
