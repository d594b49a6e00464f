// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/dfl/dfl.h"
#include "model/image.h"

namespace sfpga::dfl {
namespace {

Result<nlohmann::json> read_section(const YamlNode &node, const Model & /*model*/) {
  Settings settings;
  const YamlMap map = TRY(node.map({"userclk", "oneapi"}));
  if (auto oneapi = map.find("oneapi")) settings.oneapi = TRY(oneapi->boolean());
  if (auto userclk = map.find("userclk"))
    settings.userclk = TRY(userclk->is_none()) ? "" : TRY(userclk->absolute_path());
  return nlohmann::json(settings);
}

Abilities abilities(const Model &model) {
  const bool has_oneapi = backend_settings<Settings>(model).oneapi;
  Strings formats{image_format::gbs};
  if (has_oneapi) append(formats, image_format::of_oneapi());
  return {.formats = formats,
          .has_regions = true,
          .loads_inner_gbs = true,
          .owners_can_load = has_oneapi,
          .resets = true,
          .scrubs = true,
          .scrubs_every_card = false,
          .scrubs_regions_apart = false};
}

}  // namespace

Description description() { return {read_section, abilities}; }

}  // namespace sfpga::dfl
