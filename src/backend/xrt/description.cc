// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/xrt/xrt.h"
#include "model/image.h"

namespace sfpga::xrt {
namespace {

Result<nlohmann::json> read_section(const YamlNode &node, const Model & /*model*/) {
  Settings settings;
  const YamlMap map = TRY(node.map({"root", "noop", "memory_gib"}));
  if (auto root = map.find("root")) settings.root = TRY(root->absolute_path());
  if (auto noop = map.find("noop")) settings.noop = TRY(noop->boolean());
  if (auto size = map.find("memory_gib")) settings.memory_gib = TRY(size->number(1, 65536));
  return nlohmann::json(settings);
}

Abilities abilities(const Model &model) {
  const bool has_card = !backend_settings<Settings>(model).noop;
  return {.hardware = "an Alveo",
          .formats = {image_format::xclbin},
          .switches_shells = true,
          .needs_true_xclbin = has_card,
          .jobs_can_load = true,
          .resets = true,
          .design_outlasts_reset = has_card,
          .needs_reset_to_load = true,
          .writes_through_scrub_design = true};
}

}  // namespace

Description description() { return {read_section, abilities}; }

}  // namespace sfpga::xrt
