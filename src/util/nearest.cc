// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/nearest.h"

#include <climits>
#include <tuple>

#include "util/file.h"

namespace sfpga {
namespace {

constexpr std::size_t most_slips = 3;
constexpr std::size_t shortest_part = 3;

std::size_t common_start(std::string_view left, std::string_view right) {
  return static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
}

std::string sorted(std::string letters) {
  std::ranges::sort(letters);
  return letters;
}

// A slip adds, drops or changes a letter, or swaps two neighbours.
bool is_within_slips(std::string_view left, std::string_view right, std::size_t slips) {
  if (left.size() < right.size()) std::swap(left, right);
  if (left.size() - right.size() > slips) return false;
  const std::size_t same = common_start(left, right);
  left.remove_prefix(same);
  right.remove_prefix(same);
  if (right.empty()) return true;
  if (slips == 0) return false;
  const auto matches_after = [&](std::size_t of_left, std::size_t of_right) {
    return is_within_slips(left.substr(of_left), right.substr(of_right), slips - 1);
  };
  const bool is_swap = right.size() > 1 && left[0] == right[1] && left[1] == right[0];
  return matches_after(1, 1) || matches_after(1, 0) || matches_after(0, 1) ||
         (is_swap && matches_after(2, 2));
}

std::optional<std::size_t> distance_between(std::string_view typed, std::string_view name) {
  const auto [shorter, longer] =
      typed.size() < name.size() ? std::pair(typed, name) : std::pair(name, typed);
  // With more than about one slip in three letters, any short word would be near any other.
  const std::size_t allowed = std::min(most_slips, (longer.size() + 1) / 3);
  for (std::size_t slips = 0; slips <= allowed; ++slips) {
    if (is_within_slips(typed, name, slips)) return slips;
  }
  if (shorter.size() < shortest_part || longer.find(shorter) == std::string_view::npos)
    return std::nullopt;
  return most_slips + longer.size() - shorter.size();
}

}  // namespace

std::string nearest_name(std::string_view typed, const Strings &names) {
  if (typed.empty() || typed.size() > NAME_MAX) return "";
  const std::string wanted = to_lower(typed);
  std::string nearest;
  std::tuple<std::size_t, bool, std::size_t> best;
  for (const std::string &name : names) {
    if (name == typed || name.empty() || name.size() > NAME_MAX) continue;
    const std::string known = to_lower(name);
    const auto distance = distance_between(wanted, known);
    if (!distance) continue;
    // A swap is the likeliest slip, and people get the start of a word right.
    const std::tuple rank(*distance, sorted(wanted) != sorted(known),
                          wanted.size() - common_start(wanted, known));
    if (!nearest.empty() && rank >= best) continue;
    nearest = name;
    best = rank;
  }
  return nearest;
}

std::string did_you_mean(std::string_view typed, const Strings &names) {
  return did_you_mean(nearest_name(typed, names));
}

std::string did_you_mean(std::string_view meant) {
  return meant.empty() ? "" : " (did you mean " + quote(meant) + "?)";
}

Strings some_names_in(const Path &folder) {
  constexpr std::size_t most_names = 10000;
  Strings names;
  std::error_code code;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, code), end;
       !code && entry != end && names.size() < most_names; entry.increment(code))
    names.push_back(entry->path().filename());
  std::ranges::sort(names);
  return names;
}

Path nearest_path(const Path &path) {
  if (path.native().size() >= PATH_MAX) return {};
  Path meant;
  bool is_mended = false;
  for (const Path &part : path) {
    if (path_exists(meant / part)) {
      meant /= part;
      continue;
    }
    const std::string name = is_mended ? "" : nearest_name(part.native(), some_names_in(meant));
    if (name.empty()) return {};
    meant /= name;
    is_mended = true;
  }
  return is_mended ? meant : Path();
}

}  // namespace sfpga
