// SPDX-License-Identifier: GPL-2.0-or-later
// The stored and sent form of the types that several records contain. It is apart from them because
// it is slow to compile.
#pragma once

#include "model/json.h"
#include "records/allocation.h"
#include "records/job_record.h"
#include "records/job_state.h"
#include "records/node_extra.h"
#include "util/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobRun, id, started)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedDesign, name, sha256, version, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LaterLoad, unit, design, step, time, ms, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LoadTally, loads, ms, list)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ShellSwitch, board, from, to, ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PreparedUnit, name, address, devices, design,
                                                bitstreams, extra_devices, jtag)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProcessIdentity, pid, start_time, boot_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Outage, unit, reason, since, tries, is_retry_asked)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Attachment, job, uid, channel, network)

}  // namespace sfpga
