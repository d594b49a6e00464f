// SPDX-License-Identifier: GPL-2.0-or-later
// What the addresses and ports of slots mean to the kernel's filter on one node.
#pragma once

#include "confine/address_filter.h"
#include "model/pool.h"

namespace sfpga {

// Gives nothing for a node that reaches no board. Any other node closes the addresses of all pools,
// since it may have a route to more than fpga.yaml says.
Result<ClosedAddresses> addresses_to_close(const Pools &pools, const std::string &node);

// Gives the keys to open for the job that has these slots.
Result<std::vector<AddressKey>> addresses_to_open(const std::vector<Slot> &slots);

}  // namespace sfpga
