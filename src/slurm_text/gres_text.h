// SPDX-License-Identifier: GPL-2.0-or-later
// Reads what Slurm prints as a node's Gres and GresUsed, and as a job's TresPerNode.
#pragma once

#include "model/layout.h"
#include "sched/request.h"

namespace sfpga {

struct ShownGres {
  GresItem item;
  std::string text;  // Without its remark in brackets.
  // From a remark (IDX:...). Slurm cuts a long one short, so there may be fewer than it counts.
  Bits bits;
};

std::vector<ShownGres> read_gres_list(std::string_view list);

// Those that are named fpga. One without a type counts as boards.
std::vector<ShownGres> fpgas_in(std::string_view list);

}  // namespace sfpga
