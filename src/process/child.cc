// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/child.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace sfpga {
namespace {

Result<pid_t> spawn(const Path &program, Strings arguments, int input) {
  const std::vector<char *> argv = argument_vector(arguments);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = -1;
  int problem = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (problem == 0) {
    problem = posix_spawn(&pid, program.c_str(), &actions, &attributes, argv.data(), environ);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = problem;
  if (problem != 0) return fail_errno("cannot start {}", program.native());
  return pid;
}

}  // namespace

Result<Child> Child::start(const Path &program, Strings arguments) {
  auto ends = TRY(make_socket_pair());
  return Child(TRY(spawn(program, std::move(arguments), ends.second.get())), std::move(ends.first));
}

// The next operation on the board must not start beside this one, so this waits for the child's
// end. A process that is stuck in a driver outlives SIGKILL, and is then left behind.
Child::~Child() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  const auto give_up = Clock::now() + std::chrono::seconds(5);
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && Clock::now() < give_up) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

Result<std::string> Child::ask(const std::string &request, const std::vector<int> &files,
                               std::chrono::seconds timeout, const std::stop_token &stop) const {
  // That the child has ended already shows below.
  const Status sent = send_message(socket_.get(), request, files);
  if (!sent && errno != EPIPE) return Failure(sent.error());
  if (!wait_readable(socket_.get(), Clock::now() + timeout, stop)) {
    return due_to(Cause::timeout, fail("it did not finish within {} s", timeout.count()));
  }
  auto reply = receive_message(socket_.get());
  if (!reply) return fail("the process doing it ended without an answer");
  return std::move(reply->text);
}

Result<std::string> ask_child(const Path &program, const Strings &arguments,
                              const std::string &request, const std::vector<int> &files,
                              std::chrono::seconds timeout, const std::stop_token &stop) {
  return TRY(Child::start(program, arguments)).ask(request, files, timeout, stop);
}

Result<std::string> ask_own_binary(std::string_view option, const std::string &request,
                                   const std::vector<int> &files, std::chrono::seconds timeout) {
  return ask_child(own_binary, {"sfpgad", std::string(option)}, request, files, timeout);
}

std::optional<Message> await_parents_request() {
  // A child that outlived the agent would drive a board behind the back of the next one.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  auto request = receive_message(STDIN_FILENO);
  // While a reply is due, the socket is readable only if the agent is gone already.
  if (!request || wait_readable(STDIN_FILENO, Clock::now())) return std::nullopt;
  return std::move(*request);
}

int answer_parent(const std::function<std::string(const Message &)> &answer) {
  const std::optional<Message> request = await_parents_request();
  return request && send_message(STDIN_FILENO, answer(*request)) ? 0 : 1;
}

}  // namespace sfpga
