// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's sensors. Their numbers mean something else on each card, so they go by their labels.
#pragma once

#include <optional>

#include "util/file.h"
#include "util/text.h"

namespace sfpga::hwmon {

// The highest `kind` ("temp" or "power") in the folder `device` whose label starts with one of
// `labels`, in degrees Celsius or watts. A sensor that reads 0 is not connected.
std::optional<double> highest(const Path &device, const std::string &kind, const Strings &labels);

// The same for the first of that kind, on a device that has no other.
std::optional<double> first(const Path &device, const std::string &kind);

}  // namespace sfpga::hwmon
