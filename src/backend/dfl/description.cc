// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/dfl/dfl.h"
#include "model/image.h"

namespace sfpga::dfl {
namespace {

Result<nlohmann::json> read_section(const YamlNode &node, const Model & /*model*/) {
  Settings settings;
  if (auto userclk = TRY(node.map({"userclk"})).find("userclk"))
    settings.userclk = TRY(userclk->is_none()) ? "" : TRY(userclk->absolute_path());
  return nlohmann::json(settings);
}

Abilities abilities(const Model & /*model*/) {
  return {.formats = {image_format::gbs},
          .has_regions = true,
          .resets = true,
          .scrubs = true,
          .scrubs_every_card = false,
          .scrubs_regions_apart = false};
}

}  // namespace

Description description() { return {read_section, abilities}; }

}  // namespace sfpga::dfl
