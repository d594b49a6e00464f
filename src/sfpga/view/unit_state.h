// SPDX-License-Identifier: GPL-2.0-or-later
// The states of a unit, and why one is out of service.
#pragma once

#include "model/layout.h"
#include "records/node_extra.h"

namespace sfpga::cli {

namespace unit_state {
inline const std::string free = "free";
inline const std::string used = "used";
inline const std::string blocked = "blocked";
inline const std::string reserved = "reserved";
inline const std::string cleaning = "cleaning";
inline const std::string unhealthy = "unhealthy";
inline const std::string offline = "offline";
inline const Strings all{free, used, blocked, reserved, cleaning, unhealthy, offline};
}  // namespace unit_state

struct Unavailability {
  std::string state;  // unhealthy, offline, or blocked for a board by one of its regions.
  std::string reason;
  std::int64_t since = 0;
};

inline std::optional<Unavailability> unavailability(const NodeExtra &extra,
                                                    const std::string &unit) {
  if (const Outage *fault = find_outage(extra.local.faults, unit))
    return Unavailability{unit_state::unhealthy, fault->reason, fault->since};
  if (const Outage *drain = find_outage(extra.drains, unit))
    return Unavailability{unit_state::offline, drain->reason, drain->since};
  for (const Outage &outage : extra.outages()) {
    if (unit_is_within(outage.unit, unit))
      return Unavailability{unit_state::blocked, outage.unit + " is out of service", outage.since};
  }
  return std::nullopt;
}

}  // namespace sfpga::cli
