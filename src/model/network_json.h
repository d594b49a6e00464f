// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "model/fabric_settings.h"
#include "model/network.h"
#include "util/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MemberUnit, name, address, ports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Member, node, units)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Network, members, spec, is_component, first_port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ChannelDevices, driver, directory)

}  // namespace sfpga
