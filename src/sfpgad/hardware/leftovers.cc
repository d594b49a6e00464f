// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/leftovers.h"

#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <functional>
#include <set>
#include <thread>

#include "confine/closed_devices.h"
#include "process/process_list.h"
#include "sfpgad/log.h"
#include "util/clock.h"
#include "util/take_field.h"

namespace sfpga {
namespace {

using namespace std::chrono_literals;
using Threads = std::vector<Thread>;

// Gives the main thread first.
Threads threads_of(const Thread &process) {
  Threads threads{process};
  for (const Path &task : list_folder(process.dir / "task")) {
    if (task.filename() != process.dir.filename()) threads.push_back({process.pid, task});
  }
  return threads;
}

// Gives a running thread of each process, as a main thread that has ended early tells nothing.
Threads members_of(const std::string &job_cgroup) {
  Threads members;
  for (const Thread &process : job_cgroup.empty() ? Threads{} : processes_near(job_cgroup)) {
    const Threads threads = threads_of(process);
    const auto is_member = [&job_cgroup](const Thread &thread) {
      return thread.cgroup().starts_with(job_cgroup) && thread.is_running();
    };
    if (is_member(threads.back())) {
      members.push_back(threads.back());
    } else if (threads.size() > 1 && is_member(threads.front())) {
      members.push_back(threads.front());
    }
  }
  return members;
}

// The process itself counts as its own ancestor.
bool descends_from(pid_t pid, const std::function<bool(pid_t)> &is_ancestor) {
  for (std::set<pid_t> seen; pid > 1 && seen.insert(pid).second;
       pid = Thread::main_of(pid).parent()) {
    if (is_ancestor(pid)) return true;
  }
  return false;
}

// A requeued job has its cgroup again, and the new run's processes are no strays.
Threads strays_of(const std::string &job_cgroup) {
  Threads members = members_of(job_cgroup);
  std::set<pid_t> step_daemons;
  for (const Thread &member : members) {
    if (member.is_step_daemon()) step_daemons.insert(member.pid);
  }
  return filtered(std::move(members), [&](const Thread &member) {
    return !descends_from(member.pid, [&](pid_t pid) { return step_daemons.contains(pid); });
  });
}

class DeviceSearch {
 public:
  explicit DeviceSearch(const DeviceNodes &nodes) : nodes_(nodes) {}

  bool is_held_by(const Threads &threads) {
    for (const Thread &thread : threads) {
      if (&thread != &threads.front() && shares_files(thread)) continue;
      const auto is_ours = [this](const Path &link) { return leads_to_any(link, nodes_); };
      if (std::ranges::any_of(list_folder(thread.dir / "fd"), is_ours) || has_mapped(thread))
        return true;
    }
    return false;
  }

 private:
  static bool shares_files(const Thread &thread) {
    const auto id = parse_unsigned(thread.dir.filename().native()).value_or(0);
    return syscall(SYS_kcmp, thread.pid, static_cast<pid_t>(id), KCMP_FILES, 0, 0) == 0;
  }

  // A mapping outlasts its descriptor. Each line is RANGE RIGHTS OFFSET DEVICE INODE PATH.
  bool has_mapped(const Thread &thread) {
    const Path dir = Path("/proc") / thread.dir.filename();  // task/ID has no map_files.
    std::ifstream maps(dir / "maps");
    for (std::string line; std::getline(maps, line);) {
      std::array<std::string_view, 5> fields;
      std::string_view rest = line;
      for (std::string_view &field : fields) field = take_field(rest, ' ');
      const std::string_view file(fields[3].begin(), fields[4].end());
      if (fields[4].empty() || fields[4] == "0" || harmless_.contains(file)) continue;
      const Strings ends = split(fields[0], "-");
      const Path link = dir / "map_files" /
                        fmt::format("{:x}-{:x}", std::stoull(ends.at(0), nullptr, 16),
                                    std::stoull(ends.at(1), nullptr, 16));
      if (leads_to_any(link, nodes_)) return true;
      if (path_exists(link)) harmless_.emplace(file);
    }
    return false;
  }

  const DeviceNodes &nodes_;
  std::set<std::string, std::less<>> harmless_;  // Many processes map the same files.
};

Threads holders_of(const DeviceNodes &nodes) {
  DeviceSearch search(nodes);
  Threads holders;
  // Vendors' libraries run in the agent's own children, as nobody.
  const auto is_agent = [agent = getppid()](pid_t pid) { return pid == agent; };
  for (const Thread &process : users_processes()) {
    if (search.is_held_by(threads_of(process)) && !descends_from(process.pid, is_agent))
      holders.push_back(process);
  }
  return holders;
}

// Kills until `find` gives no process, since they may fork, and a driver may keep one from dying.
Status kill_all(const std::function<Threads()> &find, std::string_view why,
                Clock::duration timeout) {
  const auto give_up = Clock::now() + timeout;
  std::set<pid_t> logged;
  for (Threads found = find(); !found.empty(); found = find()) {
    for (const Thread &thread : found) {
      const std::string name = thread.name();
      kill(thread.pid, SIGKILL);
      if (logged.insert(thread.pid).second)
        log_line("killed process {} ({}), which {}", thread.pid, quote(name), why);
    }
    if (Clock::now() > give_up) return fail("process {} {}, and does not die", found[0].pid, why);
    std::this_thread::sleep_for(10ms);
  }
  return {};
}

}  // namespace

bool has_living_step(const std::string &job_cgroup) {
  return std::ranges::any_of(members_of(job_cgroup), &Thread::is_step_daemon);
}

Status end_strays(const std::string &job_cgroup) {
  return kill_all([&] { return strays_of(job_cgroup); }, "has outlived its job", 2s);
}

Status end_tasks(const std::string &job_cgroup) {
  const auto tasks = [&job_cgroup] {
    return filtered(members_of(job_cgroup), std::not_fn(&Thread::is_step_daemon));
  };
  return kill_all(tasks, "belongs to a job that Slurm has given up", 2s);
}

Status end_holders(DeviceNodes nodes, unsigned timeout_s) {
  std::erase_if(nodes, is_common_device);
  if (nodes.empty()) return {};
  return kill_all([&] { return holders_of(nodes); }, "still has the device open",
                  std::chrono::seconds(timeout_s));
}

}  // namespace sfpga
