// SPDX-License-Identifier: GPL-2.0-or-later
// Creates one device node in /dev, and decides who may open it.
#pragma once

#include <functional>
#include <optional>

#include "model/inventory.h"

namespace sfpga {

// Creates a missing device node, and replaces one that has other numbers. One that is right keeps
// its owner and mode, which are udev's and the site's to choose.
Status ensure_device_node(const DeviceNode &node);

// Leaves the device node to root alone, unless it is lent.
Status seal_device_node(const DeviceNode &node);

// Lets `user` open a device node that is root's alone, or takes that back. It is for an ssh session
// that has joined the job, and has no copies of the devices. `lender` takes back only what it has
// lent. `may_lend` is asked only before a new loan.
Status lend_device_node(const DeviceNode &node, const std::string &lender,
                        std::optional<uid_t> user, const std::function<Status()> &may_lend);

// The kernel removes a folder in /dev with its last device node, and with it the jobs' copies that
// are mounted there. This puts something into the folder that stays.
Status keep_folder_of(const DeviceNode &node);

// Makes one of a board's regular files that user's alone. One that has gone is no failure.
Status give_file(const DeviceNode &file, uid_t user);

}  // namespace sfpga
