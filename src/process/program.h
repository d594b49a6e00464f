// SPDX-License-Identifier: GPL-2.0-or-later
// Runs others' code: a site's or a vendor's program, without a shell, or a vendor's library.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "util/file.h"
#include "util/result.h"
#include "util/text.h"

namespace sfpga {

struct ProgramOutput {
  bool succeeded = false;
  std::string output;
  std::string complaint;  // This says how it ended, with the last line of its standard error.
};

// Fails only if the program cannot be run. It has no timeout of its own, and dies with the caller.
Result<ProgramOutput> run_program(const Strings &command, std::string_view input = "");

// Runs a program from fpga.yaml with its {fields} filled in. Gives its output if it succeeds.
Result<std::string> run_site_program(Strings command, const Fields &fields);

// Runs `body` in a child, which may give up root or crash. The caller must have only one thread.
Status run_in_child(const std::function<Status()> &body);
// Becomes that user, for good.
Status give_up_root(uid_t user);

// These create a file in memory, and read all that has been written to one.
Result<FileDescriptor> memory_file(std::string_view contents = "");
Result<std::string> written_to(const FileDescriptor &file);

// Asks a site's program that speaks JSON. It adds the contract's version and the operation to
// `request`. The reply is an object with no error.
Result<nlohmann::json> ask_json_program(const Strings &program, const std::string &operation,
                                        nlohmann::json request);

}  // namespace sfpga
