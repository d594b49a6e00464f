// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the kernel's sensors. They go by their labels, since their numbers differ between cards.
#include "backend/sysfs.h"

#include <charconv>
#include <cmath>

namespace sfpga::hwmon {
namespace {

// `channel` is a name such as temp3.
std::optional<double> read(const Path &device, const std::string &channel) {
  const auto value = sysfs::find_number(device / (channel + "_input"));
  if (value.value_or(0) == 0) return std::nullopt;
  int exponent = channel.starts_with("power") ? -6 : -3;
  // XRT does not keep to the kernel's units, and gives each sensor's power of ten.
  if (const auto own = sysfs::find(device / (channel + "_unitm")))
    std::from_chars(own->data(), own->data() + own->size(), exponent);
  return static_cast<double>(*value) / std::pow(10, -exponent);
}

}  // namespace

std::optional<double> highest(const Path &device, const std::string &kind, const Strings &labels) {
  std::optional<double> found;
  for (const Path &file : expand_glob(device, kind + "*_label")) {
    const std::string label = sysfs::find(file).value_or("");
    const auto is_its_start = [&label](const std::string &start) {
      return label.starts_with(start);
    };
    if (std::ranges::none_of(labels, is_its_start)) continue;
    found = std::max(found, read(device, split(file.filename().native(), "_").front()));
  }
  return found;
}

std::optional<double> first(const Path &device, const std::string &kind) {
  return read(device, kind + "1");
}

}  // namespace sfpga::hwmon
