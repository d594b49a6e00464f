// SPDX-License-Identifier: GPL-2.0-or-later
// A board as fpga.yaml describes it.
#pragma once

#include <cstddef>
#include <string>

#include "core/text.h"

namespace sfpga {

inline const std::string board_type = "board";
inline const std::string tenant_type = "tenant";

struct EmulatorSettings {
  std::string hardware_dir;  // The emulated counterpart of sysfs.
  std::string device_dir;    // Where the device nodes belong.
  unsigned load_ms = 0;
};

struct Model {
  std::string name;
  std::string backend;
  std::string gres_type;  // A second name beside `board`, or empty.
  Strings region_types;   // One per region: its second name beside `tenant`, or empty.
  unsigned load_timeout_s = 300;
  unsigned clean_timeout_s = 300;
  EmulatorSettings emulator;
};

struct Board {
  std::string name;  // b0, b1, ... in the order of fpga.yaml.
  std::string address;
  Model model;
};

// Which piece of a board is meant: a region's number, or the whole.
using Part = int;
inline constexpr Part whole_board = -1;

inline bool parts_overlap(Part left, Part right) {
  return left == right || left == whole_board || right == whole_board;
}

inline Part region_count(const Board &board) {
  return static_cast<Part>(board.model.region_types.size());
}

inline std::string unit_name(const Board &board, Part part) {
  return part == whole_board ? board.name : board.name + "r" + std::to_string(part);
}

}  // namespace sfpga
