// SPDX-License-Identifier: GPL-2.0-or-later
// The names of our GRES, and a reader for what Slurm prints as a node's Gres and GresUsed and as a
// job's TresPerNode.
#pragma once

#include "model/layout.h"

namespace sfpga {

inline const std::string gres_name = "fpga";
inline const std::string management_gres_name = "fpga_mgmt";
inline const std::string channel_license = "fpga_channel";

// One item of --gres or --tres-per-task, as Slurm parses it.
struct GresItem {
  std::string name;
  std::string type;
  std::uint64_t count = 0;
  bool is_per_task = false;
};

struct ShownGres {
  GresItem item;
  std::string text;  // This is the item without its remark in brackets.
  // These come from a remark (IDX:...). Slurm cuts a long one short, so some may be missing.
  Bits bits;
};

std::vector<ShownGres> read_gres_list(std::string_view list);

// Gives the items that are named fpga. One without a type counts as boards.
std::vector<ShownGres> fpgas_in(std::string_view list);

}  // namespace sfpga
