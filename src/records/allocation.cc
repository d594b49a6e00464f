// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/allocation.h"

#include "records/json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Allocation, job, type, channel, units, designs,
                                                error, layouts, is_component, ready_nodes,
                                                client_wait_s, client_held_until, is_self_loaded,
                                                may_bring_designs, is_put_back, met_fault, network,
                                                channel_devices, always_loads, cleaning_wait_s,
                                                remote, waited_until, holds_warning, has_bare_nodes)

constexpr unsigned allocation_version = 1;

std::string encode_allocation(const Allocation &allocation) {
  return encode_document(allocation_version, allocation);
}

Result<Allocation> decode_allocation(std::string_view text) {
  return decode_document<Allocation>("the job's FPGA allocation", allocation_version, text);
}

}  // namespace sfpga
