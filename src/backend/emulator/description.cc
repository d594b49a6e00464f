// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/emulator/emulator.h"
#include "model/image.h"

namespace sfpga::emulator {
namespace {

Result<nlohmann::json> read_section(const YamlNode &node, const Model & /*model*/) {
  Settings settings;
  const YamlMap map = TRY(node.map({"hardware_dir", "device_dir", "port_dir", "load_ms"}));
  settings.hardware_dir = TRY(map.require("hardware_dir").and_then(&YamlNode::absolute_path));
  settings.device_dir = TRY(map.require("device_dir").and_then(&YamlNode::absolute_path));
  if (auto folder = map.find("port_dir")) settings.port_dir = TRY(folder->absolute_path());
  if (auto load_ms = map.find("load_ms")) settings.load_ms = TRY(load_ms->number(0, 86400000));
  return nlohmann::json(settings);
}

Abilities abilities(const Model & /*model*/) {
  return {.formats = image_format::all(),
          .is_emulated = true,
          .is_in_sysfs = false,
          .has_regions = true,
          .partials_fit_one_region = false,
          .switches_shells = true,
          .resets = true,
          .blanks = true,
          .scrubs = true};
}

}  // namespace

Description description() {
  return {.read_section = read_section, .abilities = abilities, .needs_section = true};
}

}  // namespace sfpga::emulator
