// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "model/inventory.h"
#include "util/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DeviceNode, path, major_number, minor_number, mode,
                                                source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ExtraDevices, nodes, missing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BoardDevices, address, whole, regions, management,
                                                error, extra, ports, offline_source, is_offline)

}  // namespace sfpga
