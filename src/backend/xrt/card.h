// SPDX-License-Identifier: GPL-2.0-or-later
// One Alveo card in sysfs, and its hot reset.
#pragma once

#include "backend/backend.h"

namespace sfpga::xrt {

struct Card {
  HostDirs host;
  Path user;        // The function that xocl drives.
  Path management;  // The function that xclmgmt drives. A virtual machine has none.
};

bool is_user_function(const HostDirs &host, const Path &function);
bool is_management_function(const HostDirs &host, const Path &function);
Result<Card> find_card(const HostDirs &host, const std::string &address);

// Tells whether the card is being reset, or is about to be.
bool is_offline(const Card &card);
bool is_ready(const Card &card);
bool has_device_tree(const Card &card);
Result<Path> render_node(const Card &card);
// Gives false only if the render node is there, and is seen to be open in no process.
bool may_be_open(const Card &card);
// Gives a name such as xilinx_u55c_gen3x16_xdma_base_3, or "".
std::string shell_name(const Path &function);
// Gives the card's memory in bytes. Only old shells tell it, and the others give 0.
std::uint64_t memory_size(const Card &card);

// The design's uuid must not be read beside a load. For each load xocl frees it without waiting for
// a reader, which then crashes the kernel.
enum class ReadsUuid { no, yes };
Result<BoardState> read_state(const Card &card, const Model &model, ReadsUuid reads_uuid);

// Tells whether the site has switched the user function's reset off.
bool reset_is_masked(const Card &card);

// Waits for a reset that is under way, and runs `work`. Tries again if a reset made `work` fail.
Status between_resets(const Card &card, const Model &model, const std::function<Status()> &work);

// Returns once the card is back, and fails unless it is seen to have been reset.
Status hot_reset(const Card &card, const BoardContext &board);

}  // namespace sfpga::xrt
