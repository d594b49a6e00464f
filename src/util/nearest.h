// SPDX-License-Identifier: GPL-2.0-or-later
// Finds what a misspelt name was meant to be, for "did you mean" hints.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "util/text.h"

namespace sfpga {

// Gives the name that is fewest typing slips away, whatever the case, or else one that contains
// `typed` or is a part of it. Gives "" if none is near. The time grows only with the number of
// names.
std::string nearest_name(std::string_view typed, const Strings &names);

// These two give " (did you mean 'NAME'?)" for the end of a clause, or "" if there is no name.
std::string did_you_mean(std::string_view typed, const Strings &names);
std::string did_you_mean(std::string_view meant);

// Lists at most 10,000 names, so that a huge folder does not delay a message.
Strings some_names_in(const std::filesystem::path &folder);

// Puts the nearest name in place of the missing part of `path`. Gives "" unless the result exists.
std::filesystem::path nearest_path(const std::filesystem::path &path);

}  // namespace sfpga
