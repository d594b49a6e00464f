// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/allocation.h"

#include "records/json.h"

namespace sfpga {
namespace {

// Of a launch's state, only a requeue that is due outlasts slurmctld.
struct StoredAllocation : Allocation {
  bool is_put_back = false;
  bool met_fault = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredAllocation, job, type, channel, units,
                                                designs, error, layouts, is_component, ready_nodes,
                                                client_wait_s, client_held_until, is_self_loaded,
                                                may_bring_designs, is_put_back, met_fault, network,
                                                channel_devices, always_loads, cleaning_wait_s,
                                                remote, waited_until, holds_warning, has_bare_nodes,
                                                shells)

constexpr unsigned allocation_version = 1;

}  // namespace

std::string encode_allocation(const Allocation &allocation) {
  return encode_document(allocation_version,
                         StoredAllocation{allocation, is_requeuing(allocation.launch),
                                          allocation.launch == LaunchState::requeuing_after_fault});
}

Result<Allocation> decode_allocation(std::string_view text) {
  auto stored =
      TRY(decode_document<StoredAllocation>("the job's FPGA allocation", allocation_version, text));
  if (stored.is_put_back)
    stored.launch = stored.met_fault ? LaunchState::requeuing_after_fault : LaunchState::requeuing;
  return static_cast<Allocation &&>(stored);
}

}  // namespace sfpga
