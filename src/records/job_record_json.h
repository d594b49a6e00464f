// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "records/allocation_json.h"
#include "records/job_record.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedDesign, name, sha256, version, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LoadTally, loads, ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NodeReport, job, node, event, load_ms, error, holds,
                                                is_nodes_fault, has_load_hung, links, reused,
                                                slots_load_ms, slots_hold, slots_may_be_busy,
                                                lacks_pool, later, failed_unit, is_of_slot,
                                                is_refusal)

}  // namespace sfpga
