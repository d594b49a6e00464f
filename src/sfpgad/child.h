// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a program that may hang, and gives up on it in time.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/file.h"
#include "core/text.h"

namespace sfpga {

// Starts `program` with a socket as its standard input, sends it one message and returns its one
// reply. Whatever happens, the child's process group is killed before this returns.
Result<std::string> ask_child(const Path &program, const Strings &arguments,
                              const std::string &request, const std::vector<int> &files,
                              std::chrono::seconds timeout);

}  // namespace sfpga
