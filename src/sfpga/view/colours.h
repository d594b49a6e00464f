// SPDX-License-Identifier: GPL-2.0-or-later
// The colour of each state of a unit.
#pragma once

#include <string>

namespace sfpga::cli {

struct Ink {
  short colour = -1;  // ANSI and curses number their eight colours alike. -1 is the terminal's own.
  bool is_bold = false;
  bool is_dim = false;
};

// Any other text than a unit_state gives the terminal's own ink.
Ink ink_of(const std::string &state);

// Puts ANSI's codes around the text.
std::string in_colour(const std::string &state, const std::string &text);

// `when` is auto, always or never.
bool wants_colours(const std::string &when);

}  // namespace sfpga::cli
