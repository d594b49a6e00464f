// SPDX-License-Identifier: GPL-2.0-or-later
// Sends the node's readings to slurmctld.
#pragma once

#include <functional>
#include <thread>

#include "records/node_extra.h"
#include "util/result.h"

namespace sfpga {

// Until the thread is stopped. With an interval of 0 it only takes back what an earlier agent sent.
std::jthread keep_publishing(std::chrono::seconds interval, std::function<Readings()> read,
                             std::function<Status(const Readings &)> publish);

}  // namespace sfpga
