// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/top/screen.h"

#include <csignal>
#include <thread>

#include "sfpga/view/colours.h"
#include "util/clock.h"

// Its macros have names such as move and erase.
#define NCURSES_NOMACROS
#include <curses.h>

namespace sfpga::cli {
namespace {

volatile std::sig_atomic_t is_told_to_end = 0;

extern "C" void note_end(int /*signal*/) { is_told_to_end = 1; }

attr_t attributes_of(const Ink &ink) {
  return static_cast<attr_t>(COLOR_PAIR(ink.colour + 1)) | (ink.is_bold ? A_BOLD : A_NORMAL) |
         (ink.is_dim ? A_DIM : A_NORMAL);
}

}  // namespace

Result<std::unique_ptr<Screen>> Screen::open(bool has_colours) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, note_end);
  if (newterm(nullptr, stdout, stdin) == nullptr)
    return fail(
        "this host does not know the terminal that TERM names; set another, or give --once");
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  wtimeout(stdscr, 200);
  has_colours = has_colours && has_colors() && start_color() == OK && use_default_colors() == OK;
  for (short colour = 0; has_colours && colour < 8; ++colour)
    init_pair(static_cast<short>(colour + 1), colour, -1);
  return std::unique_ptr<Screen>(new Screen(has_colours));
}

Screen::~Screen() { endwin(); }

std::size_t Screen::width() { return static_cast<std::size_t>(COLS); }

std::size_t Screen::height() { return static_cast<std::size_t>(LINES); }

void Screen::show(const Lines &lines) const {
  werase(stdscr);
  for (std::size_t nth = 0; nth < std::min(lines.size(), height()); ++nth) {
    wmove(stdscr, static_cast<int>(nth), 0);
    for (const Span &span : lines[nth]) {
      wattrset(stdscr, static_cast<int>(attributes_of(has_colours_ ? ink_of(span.state) : Ink{})));
      waddstr(stdscr, span.text.c_str());
    }
  }
  wrefresh(stdscr);
}

Screen::Key Screen::read_key() {
  constexpr int control_l = 12;
  static const std::map<int, Key> keys{{'q', Key::quit},
                                       {KEY_UP, Key::up},
                                       {'k', Key::up},
                                       {KEY_DOWN, Key::down},
                                       {'j', Key::down},
                                       {KEY_PPAGE, Key::page_up},
                                       {KEY_NPAGE, Key::page_down},
                                       {' ', Key::page_down},
                                       {KEY_HOME, Key::first},
                                       {KEY_END, Key::last},
                                       {KEY_RESIZE, Key::redraw},
                                       {control_l, Key::redraw}};
  const auto began = Clock::now();
  const int key = wgetch(stdscr);
  if (is_told_to_end != 0) return Key::quit;
  // At the end of its input curses does not wait.
  if (key == ERR) std::this_thread::sleep_until(began + std::chrono::milliseconds(200));
  if (key == control_l) clearok(curscr, true);
  return keys.contains(key) ? keys.at(key) : Key::none;
}

}  // namespace sfpga::cli
