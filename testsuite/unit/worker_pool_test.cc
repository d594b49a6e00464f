// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "fixtures.h"
#include "process/process.h"
#include "process/process_list.h"
#include "sfpgad/hardware/worker_pool.h"

namespace sfpga::test {
namespace {

// The child gives its own id, and does what the request says. See main.cc.
Result<pid_t> ask(const std::string &request, int timeout_s = 60,
                  const std::vector<int> &files = {}) {
  static auto *const pool = new WorkerPool("--test-worker");
  return std::stoi(TRY(pool->ask(request, files, std::chrono::seconds(timeout_s))));
}

}  // namespace

TEST(a_worker_serves_again_also_after_the_thread_that_first_asked_has_ended) {
  pid_t first = 0;
  std::thread([&first] { first = value_of(ask("work")); }).join();
  expect_eq(value_of(ask("work")), first);
}

TEST(a_worker_is_not_kept_after_a_failure_or_a_users_file) {
  const pid_t failed = value_of(ask("fail"));
  expect(!identify_process(failed));
  const pid_t kept = value_of(ask("work"));
  const pid_t with_file = value_of(ask("work", 60, {STDERR_FILENO}));
  expect(with_file != kept && !identify_process(with_file));
}

TEST(what_a_worker_leaves_running_is_killed_with_it) {
  const pid_t worker = value_of(ask("sleep 1000 & echo $! >stray"));
  expect(!identify_process(worker));
  const pid_t stray = std::stoi(value_of(read_file("stray")));
  while (identify_process(stray)) std::this_thread::yield();
  const pid_t tidy = value_of(ask("true"));
  expect_eq(value_of(ask("work")), tidy);
}

TEST(a_worker_that_hangs_is_killed_and_holds_up_no_other) {
  const pid_t first = value_of(ask("work"));
  std::jthread hanging([] { expect_error(ask("echo >hangs; sleep 1000", 3), "within 3 s"); });
  while (!path_exists("hangs")) std::this_thread::yield();
  expect(value_of(ask("work")) != first);
  hanging.join();
  expect(!identify_process(first));
}

TEST(a_worker_that_has_died_at_rest_is_replaced) {
  const pid_t first = value_of(ask("work"));
  kill(first, SIGKILL);
  while (identify_process(first)) std::this_thread::yield();
  expect(value_of(ask("work")) != first);
}

TEST(a_process_is_found_by_its_cgroup_and_by_its_real_user) {
  const std::string cgroup = Thread::main_of(getpid()).cgroup();
  expect(contains(processes_near(cgroup), getpid(), &Thread::pid));
  expect_eq(contains(users_processes(), getpid(), &Thread::pid), getuid() != 0);
}

TEST(a_users_process_is_found_in_a_setuid_program_and_in_a_user_namespace_of_roots) {
  for (const bool has_namespace : {false, true}) {
    const auto [ours, theirs] = value_of(make_socket_pair());
    const pid_t child = fork();
    if (child == 0) {
      // Without root, the child is a user's as it is.
      if (getuid() == 0 && has_namespace && unshare(CLONE_NEWUSER) != 0) _exit(1);
      if (!send_message(theirs.get(), "apart") || !receive_message(theirs.get())) _exit(1);
      const uid_t effective = has_namespace ? nobody : 0;
      if (getuid() == 0 && setresuid(nobody, effective, effective) != 0) _exit(1);
      if (send_message(theirs.get(), "changed")) pause();
      _exit(1);
    }
    value_of(receive_message(ours.get()));
    if (getuid() == 0 && has_namespace) {
      const auto map = value_of(open_file(fmt::format("/proc/{}/uid_map", child), O_WRONLY));
      value_of(write_all(map.get(), "0 0 65536"));
    }
    value_of(send_message(ours.get(), "go on"));
    value_of(receive_message(ours.get()));
    const bool is_found = contains(users_processes(), child, &Thread::pid);
    kill(child, SIGKILL);
    expect(is_found);
  }
}

}  // namespace sfpga::test
