// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "model/design_json.h"
#include "model/pool.h"
#include "util/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mount, source, target, is_read_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Slot, name, board, number, properties, devices,
                                                mounts, is_confined, owns_address, ports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SlotGrant, pool, slots, unclean, nodes, designs,
                                                prepare_s, has_failed)

}  // namespace sfpga
