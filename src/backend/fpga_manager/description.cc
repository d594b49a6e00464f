// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/fpga_manager/fpga_manager.h"
#include "model/image.h"

namespace sfpga::fpga_manager {
namespace {

Result<Strings> read_device_list(const YamlNode &node) {
  Strings devices;
  for (const YamlNode &item : TRY(node.one_or_list())) {
    const std::string text = TRY(item.text());
    devices.push_back(text.starts_with("uio:") ? text : TRY(item.absolute_path()));
  }
  return devices;
}

Result<nlohmann::json> read_section(const YamlNode &node, const Model &model) {
  Settings settings;
  const YamlMap map = TRY(node.map({"firmware_dir", "devices", "region_devices", "user_overlays"}));
  if (auto dir = map.find("firmware_dir")) settings.firmware_dir = TRY(dir->absolute_path());
  if (auto devices = map.find("devices")) settings.devices = TRY(read_device_list(*devices));
  if (auto allowed = map.find("user_overlays")) settings.user_overlays = TRY(allowed->boolean());
  if (const auto regions = map.find("region_devices")) {
    for (const YamlNode &item : TRY(regions->list()))
      settings.region_devices.push_back(TRY(read_device_list(item)));
    if (settings.region_devices.size() != model.region_types.size())
      return regions->mistake("give one entry for each of the " +
                              counted(model.region_types.size(), "region"));
  }
  return nlohmann::json(settings);
}

Abilities abilities(const Model &model) {
  return {.formats = {image_format::bit, image_format::bin, image_format::pdi},
          .address = AddressKind::device_tree,
          .has_regions = true,
          .shows_its_regions = false,
          .has_loadable_shell = true,
          .applies_overlays = true,
          .takes_users_overlays = backend_settings<Settings>(model).user_overlays,
          .has_card_memory = false};
}

}  // namespace

Description description() { return {read_section, abilities}; }

}  // namespace sfpga::fpga_manager
