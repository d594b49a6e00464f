// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a program that may hang, and gives up on it in time.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "process/message.h"
#include "util/text.h"

namespace sfpga {

// A program with a socket as its standard input, in a process group that is killed with this.
class Child {
 public:
  static Result<Child> start(const Path &program, Strings arguments);
  Child(Child &&other) noexcept
      : pid_(std::exchange(other.pid_, 0)), socket_(std::move(other.socket_)) {}
  Child &operator=(Child &&) = delete;
  ~Child();

  // Sends one message, and gives the reply.
  Result<std::string> ask(const std::string &request, const std::vector<int> &files,
                          std::chrono::seconds timeout, const std::stop_token &stop = {}) const;
  // Call this only while no reply is due.
  bool has_ended() const { return wait_readable(socket_.get(), Clock::now()); }

 private:
  Child(pid_t pid, FileDescriptor socket) : pid_(pid), socket_(std::move(socket)) {}

  pid_t pid_;
  FileDescriptor socket_;
};

// Starts a Child and asks it once. Whatever happens, its process group is killed before this
// returns.
Result<std::string> ask_child(const Path &program, const Strings &arguments,
                              const std::string &request, const std::vector<int> &files,
                              std::chrono::seconds timeout, const std::stop_token &stop = {});

// This is the running binary, even after an upgrade has replaced it on disk.
inline constexpr const char *own_binary = "/proc/self/exe";

// Calls ask_child() on the running sfpgad, which `option` tells to call answer_parent().
Result<std::string> ask_own_binary(std::string_view option, const std::string &request,
                                   const std::vector<int> &files, std::chrono::seconds timeout);
// Runs in the child, which from then on dies with its parent. Gives nothing if that is gone.
std::optional<Message> await_parents_request();
// Answers the parent's one message, in the child. Returns the exit code.
int answer_parent(const std::function<std::string(const Message &)> &answer);

}  // namespace sfpga
