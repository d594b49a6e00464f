// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's filter on the addresses of pools. It closes them to all users on the node, in a job
// or not, and opens a slot's again for the cgroup of the job that has it.
#pragma once

#include <map>

#include "confine/address_programs.h"
#include "model/pool.h"
#include "util/file.h"

namespace sfpga {

using ClosedAddresses = std::map<AddressKey, Closed>;

// Fails if this host could not have the filter.
Status try_out_address_filter();

// Installs the filter, or renews it with nothing let through meanwhile. What is open for jobs stays
// so. With no addresses it removes the filter, unless another node on this host has it too.
Status close_addresses(const std::string &node, const ClosedAddresses &addresses);

// Fails unless the filter closes each of these.
Status check_are_closed(const std::vector<AddressKey> &keys);

// These two do nothing where there is no filter.
Status open_addresses(const std::vector<AddressKey> &keys, std::uint64_t cgroup);
Status take_back_addresses(std::uint64_t cgroup);

// Resolves the addresses that `node` closes, which are none if it reaches no board. Any other node
// closes those of all pools, since it may have a route to more than fpga.yaml says.
Result<ClosedAddresses> addresses_to_close(const Pools &pools, const std::string &node);

// Gives the keys to open for the job that has these slots.
Result<std::vector<AddressKey>> addresses_to_open(const std::vector<Slot> &slots);

}  // namespace sfpga
