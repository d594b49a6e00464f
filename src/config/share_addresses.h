// SPDX-License-Identifier: GPL-2.0-or-later
// Which address and which ports are each slot's own.
#pragma once

#include "model/pool.h"

namespace sfpga {

// Fills in each slot's share, or the `refusal` of a pool whose slots cannot be kept apart.
void share_out_addresses(Pools &pools);

}  // namespace sfpga
