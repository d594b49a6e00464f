// SPDX-License-Identifier: GPL-2.0-or-later
// A site's program that is asked and answers in JSON. doc/site-commands.md has the contract.
#pragma once

#include <nlohmann/json.hpp>

#include "util/result.h"
#include "util/text.h"

namespace sfpga {

// Adds the contract's version and the operation to `request`. The reply is an object with no error.
Result<nlohmann::json> ask_json_program(const Strings &program, const std::string &operation,
                                        nlohmann::json request);

}  // namespace sfpga
