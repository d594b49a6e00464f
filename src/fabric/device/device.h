// SPDX-License-Identifier: GPL-2.0-or-later
// A character device for each channel, such as NVIDIA's IMEX has. Whoever can see one may use it,
// so it exists only in a job's own mount namespaces, and goes with them.
#pragma once

#include "fabric/fabric.h"
#include "util/file.h"

namespace sfpga {

// Its connect() mounts in the caller's namespace, which must be the job's own.
std::unique_ptr<Fabric> make_device_fabric(const ChannelDevices &devices);

// Gives nothing if channels have no devices, or this node lacks the driver.
std::optional<Path> channel_device(const ChannelDevices &devices, Channel channel);

}  // namespace sfpga
