// SPDX-License-Identifier: GPL-2.0-or-later
// The rules for what a job may ask of a pool. Each refusal says what to type instead.
#pragma once

#include <optional>
#include <string_view>

#include "model/pool.h"
#include "util/result.h"

namespace sfpga {

// Parses POOL or POOL:N.
Result<SlotRequest> parse_slot_request(std::string_view text);

// Gives the pool. `may_bring_designs` is whether the job is among `user_designs_on_regions`.
Result<const Pool *> check_slot_request(const Pools &pools, const SlotRequest &request,
                                        const Designs &designs, bool may_bring_designs);

// Gives `licenses` with those of `request`. Fails if it names the licence of any other pool.
Result<std::string> with_pool_license(std::string_view licenses,
                                      const std::optional<SlotRequest> &request);

}  // namespace sfpga
