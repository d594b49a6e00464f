// SPDX-License-Identifier: GPL-2.0-or-later
// A job's AdminComment and a node's Extra belong to the site too. We keep one key in each, `fpga`,
// whose value is a JSON object that starts with its version, and leave all else as it is.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace sfpga {

// Writes JSON on one line, and without the '|' by which sacct --parsable parts its fields.
std::string compact(const nlohmann::ordered_json &json);

std::string with_our_key(std::string_view text, const std::string &value);
std::string without_our_key(std::string_view text);
// Gives our key's value, or "".
std::string_view find_our_key(std::string_view text);

}  // namespace sfpga
