// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "agent/protocol.h"
#include "core/allocation_json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PreparedUnit, name, address, devices, design,
                                                bitstreams, extra_devices)

}  // namespace sfpga
