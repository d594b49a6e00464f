// SPDX-License-Identifier: GPL-2.0-or-later
// The stored and sent form of the model's types. It is apart from them because it is slow to
// compile.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/design.h"
#include "model/fit.h"
#include "model/inventory.h"
#include "model/network.h"
#include "model/pool.h"
#include "util/document.h"

namespace sfpga {

// These leave out what is empty: a job's designs travel in an environment variable.
void to_json(nlohmann::json &json, const Image &image);
void from_json(const nlohmann::json &json, Image &image);
void to_json(nlohmann::json &json, const Design &design);
void from_json(const nlohmann::json &json, Design &design);
void to_json(nlohmann::json &json, const ListedDesign &listed);
void from_json(const nlohmann::json &json, ListedDesign &listed);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Load, part, image)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DeviceNode, path, major_number, minor_number, mode,
                                                source, inode)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JtagAccess, cable, console, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ExtraDevices, nodes, missing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BoardDevices, address, whole, regions, management,
                                                error, extra, ports, offline_source, is_offline,
                                                is_unplugged, for_runtime, files, jtag)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MemberUnit, name, address, ports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Member, node, units)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Network, members, spec, is_component, first_port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ChannelDevices, driver, directory)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mount, source, target, is_read_only)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Slot, name, board, number, properties, devices,
                                                mounts, is_confined, owns_address, ports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SlotGrant, pool, slots, unclean, nodes, designs,
                                                prepare_s, has_failed)

}  // namespace sfpga
