// SPDX-License-Identifier: GPL-2.0-or-later
// The units of one node, how they overlap, and the GRES bits that stand for them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/board.h"

namespace sfpga {

struct Unit {
  std::string name;
  std::size_t board = 0;
  Part part = whole_board;
};

bool units_overlap(const Unit &left, const Unit &right);

// A unit under one of its type names. Its place in Layout::offers() is its GRES bit.
struct Offer {
  Unit unit;
  std::string type;
};

using Bits = std::vector<std::size_t>;

struct TypeCount {
  std::string type;
  std::size_t count = 0;

  bool operator==(const TypeCount &) const = default;
};

using TypeCounts = std::vector<TypeCount>;

std::size_t count_of(const TypeCounts &types, std::string_view type);

class Layout {
 public:
  // Slurm keeps no larger bitmap for a GRES with files.
  static constexpr std::size_t most_offers = 1024;

  Layout() = default;
  explicit Layout(std::vector<Board> boards);

  const std::vector<Board> &boards() const { return boards_; }
  // Gives each board, followed by its regions.
  const std::vector<Unit> &units() const { return units_; }
  const std::vector<Offer> &offers() const { return offers_; }
  const TypeCounts &types() const { return types_; }

  const Unit *find_unit(std::string_view name) const;
  const Model &model_of(const Unit &unit) const { return boards_[unit.board].model; }
  std::size_t count(std::string_view type) const { return count_of(types_, type); }
  bool has_type(std::string_view unit, std::string_view type) const;
  Bits bits_of_type(std::string_view type) const;
  Bits bits_of_board(std::size_t board) const;
  std::size_t board_of(std::size_t bit) const { return offers_.at(bit).unit.board; }
  bool has_shell_choices() const { return has_shell_choices_; }
  template <typename Predicate>
  Bits bits_where(Predicate is_wanted) const {
    Bits bits;
    for (std::size_t bit = 0; bit < offers_.size(); ++bit) {
      if (is_wanted(offers_[bit])) bits.push_back(bit);
    }
    return bits;
  }
  // Gives the bits that cannot be given out together with `bit`, itself included.
  const Bits &overlapping(std::size_t bit) const { return overlapping_.at(bit); }
  // Tells for each bit whether it overlaps one of `held`.
  std::vector<bool> blocked_by(const Bits &held) const;
  // Gives the names in the order of units().
  Strings unit_names(const Bits &bits) const;
  // Differs between two layouts in which some bit means other hardware or another type.
  const std::string &fingerprint() const { return fingerprint_; }
  // Gives the node's Gres= for slurm.conf: fpga:tenant:8,fpga:board:2.
  std::string gres() const;
  // Gives the features of the boards that are offered.
  Strings features() const;

 private:
  void add_offers();
  void offer(const Unit &unit, const std::string &type);

  std::vector<Board> boards_;
  std::vector<Unit> units_;
  std::vector<Offer> offers_;
  TypeCounts types_;
  std::vector<Bits> overlapping_;
  std::string fingerprint_;
  bool has_shell_choices_ = false;
};

}  // namespace sfpga
