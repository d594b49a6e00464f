// SPDX-License-Identifier: GPL-2.0-or-later
// The topologies that have a name. doc/networks.md draws them.
#pragma once

#include "model/links.h"

namespace sfpga {

inline const std::string topology_names =
    "pair, ring, clique, torus:XxY, ringO, ringN, ringZ and torus2 to torus6";

// The topology whose name is nearest, with the size that was typed. Empty if none is near.
std::string nearest_topology(std::string_view typed);

// These take a name in lower case.
bool is_topology(std::string_view name);
Result<Links> draw_topology(std::string_view name, const JobShape &shape);

}  // namespace sfpga
