// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/process.h"

#include <unistd.h>

#include <ctime>
#include <set>

#include "process/process_list.h"
#include "util/file.h"
#include "util/text.h"

namespace sfpga {
namespace {

std::string status_field(const Path &dir, const std::string &key) {
  const std::string lines = "\n" + read_file(dir / "status").value_or("");
  const std::size_t line = lines.find("\n" + key + ":\t");
  if (line == std::string::npos) return "";
  const std::size_t value = line + key.size() + 3;
  return lines.substr(value, lines.find('\n', value) - value);
}

}  // namespace

Result<ProcessIdentity> identify_process(pid_t pid) {
  const std::string stat = TRY(read_file(fmt::format("/proc/{}/stat", pid)));
  // The command's name comes first, in parentheses, and may contain anything.
  const Strings fields = split(stat.substr(stat.rfind(')') + 1), " ");
  constexpr std::size_t state = 1;
  constexpr std::size_t start_time = 20;
  if (fields.size() <= start_time || fields[state] == "Z") return fail("process {} has ended", pid);
  const std::string boot = TRY(current_boot());
  return ProcessIdentity{pid, fields[start_time], boot};
}

Result<std::string> current_boot() {
  return read_file("/proc/sys/kernel/random/boot_id").map(trimmed);
}

Ticks ticks_now() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const long per_second = sysconf(_SC_CLK_TCK);
  return static_cast<Ticks>(now.tv_sec * per_second + now.tv_nsec * per_second / 1'000'000'000);
}

std::string Thread::cgroup() const {
  std::string unified;
  for (const std::string &line : split(read_file(dir / "cgroup").value_or(""), "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    if (contains(split(line.substr(first + 1, second - first - 1)), "devices"))
      return line.substr(second + 1);
    if (line.starts_with("0::")) unified = line.substr(second + 1);
  }
  return unified;
}

std::string Thread::unified_cgroup() const {
  for (const std::string &line : split(read_file(dir / "cgroup").value_or(""), "\n")) {
    if (line.starts_with("0::")) return line.substr(3);
  }
  return "";
}

pid_t Thread::parent() const {
  return static_cast<pid_t>(parse_unsigned(status_field(dir, "PPid")).value_or(0));
}

bool Thread::is_running() const {
  const std::string state = status_field(dir, "State");
  return !state.empty() && !state.starts_with('Z') && !state.starts_with('X');
}

uid_t Thread::real_user() const {
  const std::string ids = status_field(dir, "Uid");
  return static_cast<uid_t>(parse_unsigned(ids.substr(0, ids.find('\t'))).value_or(0));
}

Ticks Thread::start_time() const {
  const auto process = identify_process(pid);
  return process ? parse_unsigned(process->start_time).value_or(0) : 0;
}

// The user is checked too, since anyone can give a process that name.
bool Thread::is_step_daemon() const { return name() == "slurmstepd" && !is_users(); }

std::string Thread::name() const { return status_field(main_of(pid).dir, "Name"); }

// This goes by the extern step's own path, since Slurm's series name a job's cgroup differently.
std::string job_cgroup_of(const ProcessIdentity &extern_step) {
  const std::string path = Thread::main_of(extern_step.pid).cgroup();
  const std::size_t step = path.rfind("/step_extern");
  return step != std::string::npos && is_alive(extern_step) ? path.substr(0, step + 1) : "";
}

bool has_job_older_than(Ticks moment, uid_t user, const ProcessIdentity &extern_step) {
  const std::string own = job_cgroup_of(extern_step);
  if (own.empty()) return true;
  const std::string parent = own.substr(0, own.rfind('/', own.size() - 2) + 1);
  std::set<std::string> older;
  std::set<std::string> of_user;
  std::set<std::string> of_others;
  for (const Thread &process : processes_near(parent)) {
    const std::string cgroup = process.cgroup();
    const std::size_t step = cgroup.find("/step_", parent.size());
    if (!cgroup.starts_with(parent) || cgroup.starts_with(own) || step == std::string::npos)
      continue;
    const std::string job = cgroup.substr(0, step);
    if (const Ticks began = process.start_time(); began != 0 && began <= moment) older.insert(job);
    if (const uid_t real = process.real_user(); real != 0)
      (real == user ? of_user : of_others).insert(job);
  }
  // A job can also have processes of other ids than its user's, as in a rootless container.
  return std::ranges::any_of(older, [&](const std::string &job) {
    return of_user.contains(job) || !of_others.contains(job);
  });
}

bool is_in_job_of(pid_t pid, const ProcessIdentity &extern_step) {
  const std::string job = job_cgroup_of(extern_step);
  return !job.empty() && Thread::main_of(pid).cgroup().starts_with(job);
}

bool is_alive(const ProcessIdentity &process) {
  const auto now = identify_process(process.pid);
  return now && *now == process;
}

}  // namespace sfpga
