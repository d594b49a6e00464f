// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/description.h"

#include "model/image.h"

namespace sfpga::coyote {
namespace {

struct Settings {
  bool fixed_shell = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, fixed_shell)

Result<nlohmann::json> read_section(const YamlNode &node, const Model & /*model*/) {
  Settings settings;
  if (auto fixed = TRY(node.map({"fixed_shell"})).find("fixed_shell"))
    settings.fixed_shell = TRY(fixed->boolean());
  return nlohmann::json(settings);
}

Abilities abilities(const Model &model) {
  return {.hardware = "Coyote",
          .formats = {image_format::bin, image_format::bit},
          .has_regions = true,
          .has_loadable_shell = !backend_settings<Settings>(model).fixed_shell,
          .shell_is_partial = true};
}

}  // namespace

Description description() { return {read_section, abilities}; }

}  // namespace sfpga::coyote
