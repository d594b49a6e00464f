// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <functional>
#include <optional>

#include "model/inventory.h"

namespace sfpga {

// Creates a missing node, and replaces one that has other numbers. A node that is right keeps its
// owner and mode, which are udev's and the site's to choose.
Status ensure_device_node(const DeviceNode &node);

// Leaves it to root alone, unless it is lent.
Status seal_device_node(const DeviceNode &node);

// Lets `user` open a node that is root's alone, or takes that back. It is for an ssh session that
// has joined the job, and has no nodes of its own. `lender` takes back only what it has lent.
// `may_lend` is asked only before a new loan.
Status lend_device_node(const DeviceNode &node, const std::string &lender,
                        std::optional<uid_t> user, const std::function<Status()> &may_lend);

// The kernel removes a folder in /dev with its last node, and with it the jobs' copies that are
// mounted there. This puts something into it that stays.
Status keep_folder_of(const DeviceNode &node);

}  // namespace sfpga
