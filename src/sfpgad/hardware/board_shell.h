// SPDX-License-Identifier: GPL-2.0-or-later
// Which of its model's shells one board has. It is kept on disk, since not every card can say.
//
// A board whose shell is in doubt gets it back by its next cleaning as a whole. After a switch that
// has failed or broken off, that is the shell that it had before.
#pragma once

#include <mutex>
#include <optional>

#include "model/fit.h"
#include "util/file.h"

namespace sfpga {

// It is safe to call from many threads, and takes no other lock.
class BoardShell {
 public:
  BoardShell(const Model &model, Path file);

  bool has_choices() const { return !choices_.empty(); }
  // These three give the shell that the board has or is getting. The first is "" without choices.
  std::string name() const;
  ShellChoice choice() const;
  const Model &model() const;

  bool is_in_doubt() const;
  bool is_sure_of(const std::string &shell) const { return !is_in_doubt() && name() == shell; }
  // Gives the shell to which a switch has been begun and not finished, or "".
  std::string unfinished_switch() const;

  // A card that names no shell is believed only if it has been given its shell since the boot.
  bool is_shown_by(const ShellFacts &found) const;

  // Takes a probe of a board that nothing works on. Gives true if it has another of the shells.
  bool follow(const ShellFacts &found);

  Status begin_switch(const std::string &shell);
  // A switch in which sfpgad was killed may be begun again, until the next cleaning has ended.
  void allow_repeat();
  bool may_repeat() const;
  // Call this after each cleaning of the whole board.
  void end_cleaning(bool has_worked);

 private:
  Status save() const;

  const std::vector<ShellChoice> choices_;
  const std::vector<Model> models_;  // There is one for each choice, or else the model itself.
  const Path file_;

  mutable std::mutex mutex_;
  std::size_t present_ = 0;
  std::optional<std::size_t> target_;
  std::string unfinished_;
  bool may_repeat_ = false;
  bool is_unchecked_ = true;  // Nothing since the boot has shown which shell the card has.
  bool is_missing_ = false;   // The last probe has shown none of the choices.
};

}  // namespace sfpga
