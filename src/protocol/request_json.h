// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "protocol/request.h"
#include "records/allocation_json.h"
#include "records/job_state.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PreparedUnit, name, address, devices, design,
                                                bitstreams, extra_devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProcessIdentity, pid, start_time, boot_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Outage, unit, reason, since, tries, is_retry_asked)

}  // namespace sfpga
