// SPDX-License-Identifier: GPL-2.0-or-later
// The terminal while `sfpga top` has it. Only this knows of curses.
#pragma once

#include <memory>

#include "sfpga/top/frame.h"

namespace sfpga::cli {

class Screen {
 public:
  enum class Key { none, quit, up, down, page_up, page_down, first, last, redraw };

  static Result<std::unique_ptr<Screen>> open(bool has_colours);
  Screen(const Screen &) = delete;
  Screen &operator=(const Screen &) = delete;
  ~Screen();

  static std::size_t width();
  static std::size_t height();
  void show(const Lines &lines) const;
  // Waits a fifth of a second at most. A resize gives `redraw`, and a signal to end gives `quit`.
  static Key read_key();

 private:
  explicit Screen(bool has_colours) : has_colours_(has_colours) {}

  const bool has_colours_;
};

}  // namespace sfpga::cli
