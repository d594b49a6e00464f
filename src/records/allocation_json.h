// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "model/design_json.h"
#include "model/network_json.h"
#include "model/pool_json.h"
#include "records/allocation.h"
#include "util/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobRun, id, started)

}  // namespace sfpga
