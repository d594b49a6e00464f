// SPDX-License-Identifier: GPL-2.0-or-later
#include "config/read_backend.h"

#include "config/sections.h"
#include "model/abilities.h"
#include "model/design.h"
#include "util/nearest.h"

namespace sfpga {
namespace {

Status read_emulator(const YamlNode &node, Model &model) {
  const YamlMap map = TRY(node.map({"hardware_dir", "device_dir", "port_dir", "load_ms"}));
  EmulatorSettings &settings = model.emulator;
  settings.hardware_dir = TRY(map.require("hardware_dir").and_then(&YamlNode::absolute_path));
  settings.device_dir = TRY(map.require("device_dir").and_then(&YamlNode::absolute_path));
  if (auto folder = map.find("port_dir")) settings.port_dir = TRY(folder->absolute_path());
  if (auto load_ms = map.find("load_ms")) settings.load_ms = TRY(load_ms->number(0, 86400000));
  return {};
}

Status read_dfl(const YamlNode &node, Model &model) {
  if (auto userclk = TRY(node.map({"userclk"})).find("userclk")) {
    model.dfl.userclk = TRY(userclk->is_none()) ? "" : TRY(userclk->absolute_path());
  }
  return {};
}

Status read_xrt(const YamlNode &node, Model &model) {
  const YamlMap map = TRY(node.map({"root", "noop", "memory_gib"}));
  if (auto root = map.find("root")) model.xrt.root = TRY(root->absolute_path());
  if (auto noop = map.find("noop")) model.xrt.noop = TRY(noop->boolean());
  if (auto size = map.find("memory_gib")) model.xrt.memory_gib = TRY(size->number(1, 65536));
  return {};
}

Status read_coyote(const YamlNode &node, Model &model) {
  if (auto fixed = TRY(node.map({"fixed_shell"})).find("fixed_shell"))
    model.coyote.fixed_shell = TRY(fixed->boolean());
  return {};
}

Result<Strings> read_device_list(const YamlNode &node) {
  Strings devices;
  for (const YamlNode &item : TRY(node.one_or_list())) {
    const std::string text = TRY(item.text());
    devices.push_back(text.starts_with("uio:") ? text : TRY(item.absolute_path()));
  }
  return devices;
}

Status read_fpga_manager(const YamlNode &node, Model &model) {
  const YamlMap map = TRY(node.map({"firmware_dir", "devices", "region_devices", "user_overlays"}));
  ManagerSettings &settings = model.fpga_manager;
  if (auto dir = map.find("firmware_dir")) settings.firmware_dir = TRY(dir->absolute_path());
  if (auto devices = map.find("devices")) settings.devices = TRY(read_device_list(*devices));
  if (auto allowed = map.find("user_overlays")) settings.user_overlays = TRY(allowed->boolean());
  const auto regions = map.find("region_devices");
  if (!regions) return {};
  for (const YamlNode &item : TRY(regions->list())) {
    settings.region_devices.push_back(TRY(read_device_list(item)));
  }
  if (settings.region_devices.size() == model.region_types.size()) return {};
  return regions->mistake(fmt::format("give one entry for each of the {}",
                                      counted(model.region_types.size(), "region")));
}

Result<Strings> read_words(const YamlMap &map, std::string_view key, const Strings &known) {
  const auto node = map.find(key);
  Strings words;
  for (const YamlNode &item : node ? TRY(node->one_or_list()) : std::vector<YamlNode>{}) {
    words.push_back(TRY(item.text()));
    if (!contains(known, words.back())) {
      return item.mistake(quote(words.back()) + " is not one of " + join(known, ", ") +
                          did_you_mean(words.back(), known));
    }
  }
  return words;
}

Status read_command(const YamlNode &node, Model &model) {
  const YamlMap map = TRY(node.map({"program", "operations", "formats", "settings"}));
  CommandSettings &settings = model.command;
  settings.program = TRY(read_program(TRY(map.require("program")), {}));

  using namespace operation;
  settings.operations = TRY(read_words(map, "operations", {discover, check, reset, blank, scrub}));
  settings.formats = TRY(read_words(map, "formats", image_format::all()));
  settings.settings = TRY(read_program_settings(map));
  return {};
}

}  // namespace

Status read_backend_section(const YamlMap &map, Model &model) {
  using namespace backend_name;
  // Another back end's section is allowed, since it may have come with an anchor.
  if (model.backend == emulator) return read_emulator(TRY(map.require(emulator)), model);
  if (model.backend == command) return read_command(TRY(map.require(command)), model);
  const auto section = map.find(model.backend);
  if (!section) return {};
  if (model.backend == dfl) return read_dfl(*section, model);
  if (model.backend == xrt) return read_xrt(*section, model);
  if (model.backend == coyote) return read_coyote(*section, model);
  return read_fpga_manager(*section, model);
}

std::optional<std::string> pci_address(std::string_view written) {
  std::string address = to_lower(written);
  if (std::ranges::count(address, ':') == 1) address.insert(0, "0000:");
  std::string shape = address;
  std::ranges::replace_if(
      shape,
      [](const char &letter) {
        return is_hex({&letter, 1});
      },
      '0');
  if ((shape != "0000:00:00.0" && shape != "00000:00:00.0") || address.back() > '7') {
    return std::nullopt;
  }
  return address;
}

Result<std::string> read_address(const YamlNode &node, const Model &model) {
  const std::string written = TRY(node.text());
  const AddressKind kind = abilities_of(model).address;
  if (kind == AddressKind::device_tree) {
    if (written.starts_with('/')) return node.absolute_path();
    return node.mistake(quote(written) +
                        " is not a device-tree path such as /firmware/zynqmp-firmware/pcap");
  }
  if (auto address = pci_address(written)) return *address;
  if (kind == AddressKind::pci) {
    return node.mistake(quote(written) + " is not a PCI address such as 0000:3b:00.1");
  }
  if (is_plain_name(written)) return written;
  return node.mistake(quote(written) + " is neither a PCI address nor a plain name such as acl0");
}

}  // namespace sfpga
