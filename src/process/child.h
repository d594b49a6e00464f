// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a program that may hang, and gives up on it in time.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "process/message.h"
#include "util/text.h"

namespace sfpga {

// Starts `program` with a socket as its standard input, sends it one message and returns its one
// reply. Whatever happens, the child's process group is killed before this returns.
Result<std::string> ask_child(const Path &program, const Strings &arguments,
                              const std::string &request, const std::vector<int> &files,
                              std::chrono::seconds timeout, const std::stop_token &stop = {});

// Calls ask_child() on the running sfpgad, which `option` tells to call answer_parent().
Result<std::string> ask_own_binary(std::string_view option, const std::string &request,
                                   const std::vector<int> &files, std::chrono::seconds timeout);
// Answers the parent's one message, in the child. Returns the exit code.
int answer_parent(const std::function<std::string(const Message &)> &answer);

}  // namespace sfpga
