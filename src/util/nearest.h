// SPDX-License-Identifier: GPL-2.0-or-later
// What a name that does not exist may have been meant to be.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "util/text.h"

namespace sfpga {

// The name that is fewest typing slips away, whatever the case; or else one that is a part of
// `typed`, or has that as a part. Empty if none is near. The time grows only with the number of
// names.
std::string nearest_name(std::string_view typed, const Strings &names);

// For the end of a clause: " (did you mean 'NAME'?)". Empty if no name is near.
std::string did_you_mean(std::string_view typed, const Strings &names);
// The same for a name that the caller has found, or an empty one.
std::string did_you_mean(std::string_view meant);

// Some thousands at most, so that a huge folder does not hold up a message.
Strings some_names_in(const std::filesystem::path &folder);

// `path` with the nearest name in place of its first part that is missing. Empty unless that
// exists.
std::filesystem::path nearest_path(const std::filesystem::path &path);

template <typename Map>
Strings keys_of(const Map &map) {
  return transformed(map, &Map::value_type::first);
}

}  // namespace sfpga
