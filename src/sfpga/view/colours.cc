// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/colours.h"

#include <unistd.h>

#include <cstdlib>

#include "sfpga/view/cluster_map.h"
#include "util/progress.h"

namespace sfpga::cli {

Ink ink_of(const std::string &state) {
  enum Colour : short { red = 1, green, yellow, blue, magenta, cyan };
  static const std::map<std::string, Ink> inks{{unit_state::free, {green}},
                                               {unit_state::used, {cyan}},
                                               {unit_state::blocked, {.is_dim = true}},
                                               {unit_state::reserved, {blue}},
                                               {unit_state::cleaning, {yellow}},
                                               {unit_state::unhealthy, {red, true}},
                                               {unit_state::offline, {magenta}}};
  return inks.contains(state) ? inks.at(state) : Ink{};
}

std::string in_colour(const std::string &state, const std::string &text) {
  const Ink ink = ink_of(state);
  Strings codes;
  if (ink.is_bold) codes.emplace_back("1");
  if (ink.is_dim) codes.emplace_back("2");
  if (ink.colour >= 0) codes.push_back(fmt::format("3{}", ink.colour));
  return codes.empty() ? text : fmt::format("\x1b[{}m{}\x1b[0m", join(codes, ";"), text);
}

bool wants_colours(const std::string &when) {
  if (when != "auto") return when == "always";
  const char *refusal = std::getenv("NO_COLOR");
  return is_able_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
}

}  // namespace sfpga::cli
