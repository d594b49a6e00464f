// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "fabric/fabric.h"
#include "records/allocation_json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Attachment, job, uid, channel, network)

}  // namespace sfpga
