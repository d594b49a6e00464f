// SPDX-License-Identifier: GPL-2.0-or-later
// The `models` section of fpga.yaml.
#include "config/sections.h"

#include "backend/description.h"
#include "model/links.h"
#include "util/nearest.h"

namespace sfpga {
namespace {

constexpr unsigned longest_timeout_s = 86400;
constexpr unsigned usual_keep_design_s = 300;

// Gives "" for the generic name itself.
Result<std::string> read_type(const YamlNode &node, const std::string &generic, TypeNames &names) {
  std::string name = TRY(node.text());
  if (name == generic) return "";
  if (const Status added = names.add(name, generic); !added)
    return node.mistake(added.error().message);
  return name;
}

// The value is a count, or a list with each region's type.
Result<Strings> read_regions(const YamlNode &node, TypeNames &names) {
  if (!node.is_list()) return Strings(TRY(node.number(0, most_regions)));
  Strings types;
  for (const YamlNode &item : TRY(node.list()))
    types.push_back(TRY(read_type(item, tenant_type, names)));
  if (types.size() > most_regions) {
    return node.mistake(fmt::format("a board has at most {} regions", most_regions));
  }
  return types;
}

Result<std::string> read_scrub(const YamlNode &node, const Model &model) {
  std::string text = TRY(node.text());
  if (text.starts_with('/')) return node.absolute_path();
  if (text == no_scrub) return text;
  if (text != scrub_by_driver) {
    return node.mistake(quote(text) + " is not driver, none or a design's absolute path" +
                        did_you_mean(text, {scrub_by_driver, no_scrub}));
  }
  if (!model.can.scrubs) {
    return node.mistake("this back end cannot scrub by itself; name a design, or write none");
  }
  if (!model.can.scrubs_regions_apart && region_count(model) > 1) {
    return node.mistake("the driver would clear the other regions' memory too; name a design");
  }
  return text;
}

Result<Cleaning> read_cleaning_choice(const YamlNode &node, const Model &model) {
  const std::string text = TRY(node.text());
  if (text == "always") return Cleaning::always;
  if (text == "between_users") return Cleaning::between_users;
  if (text != "reset_only")
    return node.mistake(quote(text) + " is not always, between_users or reset_only" +
                        did_you_mean(text, {"always", "between_users", "reset_only"}));
  if (!model.can.resets)
    return node.mistake("this back end has no reset; give a 'blank' design and 'scrub: none'");
  return Cleaning::reset_only;
}

Status read_cleaning(const YamlMap &map, Model &model) {
  const Abilities &can = model.can;
  if (auto value = map.find("clean")) model.cleaning = TRY(read_cleaning_choice(*value, model));
  if (auto value = map.find("restore"))
    model.restore = TRY(read_program(*value, {"address", "unit", "node"}));
  if (auto value = map.find("blank")) model.blank = TRY(value->absolute_path());
  if (auto value = map.find("scrub")) {
    model.scrub = TRY(read_scrub(*value, model));
  } else if (model.scrub.empty() && can.scrubs && can.scrubs_every_card) {
    model.scrub = scrub_by_driver;
  }
  // Nothing tells when a design has finished writing.
  if (model.scrubs_by_design() && !can.writes_through_scrub_design) {
    const YamlNode seconds = TRY(map.require("scrub_seconds"));
    model.scrub_seconds = TRY(seconds.number(0, model.clean_timeout_s - 1));
  } else if (auto value = map.find("scrub_seconds")) {
    // The key may have come with an anchor, so it is only checked.
    TRY(value->number(0, longest_timeout_s));
  }
  model.withheld =
      can.lack.empty()
          ? cleaning_problem(model)
          : fmt::format("model {} is not offered; in fpga.yaml give it {}", model.name, can.lack);
  return {};
}

Status read_keeping(const YamlMap &map, Model &model) {
  const std::string problem = keeping_problem(model);
  if (auto value = map.find("keep_design")) {
    model.keep_design_s = TRY(value->number(0, longest_timeout_s));
    if (model.keep_design_s > 0 && !problem.empty())
      return value->mistake("no design can be kept, as " + problem);
  } else if (problem.empty() && model.can.keeps_by_default) {
    model.keep_design_s = usual_keep_design_s;
  }
  if (auto value = map.find("keep_design_for")) {
    const std::string text = TRY(value->text());
    if (text != "any_user" && text != "same_user")
      return value->mistake(quote(text) + " is not any_user or same_user" +
                            did_you_mean(text, {"any_user", "same_user"}));
    model.shares_kept_designs = text == "any_user";
  }
  return {};
}

Status read_limits(const YamlMap &map, Model &model) {
  const std::initializer_list<std::pair<const char *, unsigned *>> times = {
      {"load_timeout", &model.load_timeout_s},
      {"clean_timeout", &model.clean_timeout_s},
      {"probe_interval", &model.probe_interval_s}};
  for (const auto &[key, seconds] : times) {
    if (auto value = map.find(key)) *seconds = TRY(value->number(1, longest_timeout_s));
  }
  if (auto value = map.find("max_temperature"))
    model.max_temperature_c = TRY(value->is_none()) ? 0 : TRY(value->number(30, 150));
  return {};
}

Result<Model> read_model(const YamlNode &node, TypeNames &names) {
  Strings keys{
      "backend",         "gres_type",    "own_type",      "regions",        "part",
      "idcode",          "shell",        "features",      "region_frames",  "clean",
      "restore",         "blank",        "scrub",         "scrub_seconds",  "keep_design",
      "keep_design_for", "load_timeout", "clean_timeout", "probe_interval", "max_temperature",
      "ports",           "region_ports", "shells",        "switch",         "shell_wait"};
  // Another back end's section is allowed, since it may have come with an anchor.
  append(keys, backend_names());
  const YamlMap map = TRY(node.map(keys));
  Model model;
  model.name = node.key();
  const YamlNode backend = TRY(map.require("backend"));
  model.backend = TRY(backend.text());
  if (!contains(backend_names(), model.backend)) {
    return backend.mistake(quote(model.backend) + " is not a back end" +
                           did_you_mean(model.backend, backend_names()) + "; they are " +
                           join(backend_names(), ", "));
  }
  if (auto value = map.find("gres_type"))
    model.gres_type = TRY(read_type(*value, board_type, names));
  if (auto value = map.find("own_type")) model.always_has_own_types = TRY(value->boolean());
  const auto regions = map.find("regions");
  if (regions) model.region_types = TRY(read_regions(*regions, names));
  TRY(read_target(map, model));
  TRY(read_backend_section(map, model));
  if (regions && !model.region_types.empty() && !model.can.has_regions) {
    return regions->mistake(fmt::format(
        "whoever can open {} can load and read all of it, so it has none", model.can.hardware));
  }
  if (auto value = map.find("ports")) model.ports = TRY(value->number(0, most_ports));
  if (auto value = map.find("region_ports")) model.region_ports = TRY(value->number(0, most_ports));
  TRY(read_limits(map, model));
  TRY(read_shells(map, model));
  TRY(read_cleaning(map, model));
  TRY(read_keeping(map, model));
  return model;
}

}  // namespace

Result<Models> read_models(const YamlNode &node, const HostDirs &host, TypeNames &names) {
  Models models;
  for (const YamlNode &entry : TRY(node.entries())) {
    models[entry.key()] = TRY(read_model(entry, names));
    models[entry.key()].host = host;
  }
  return models;
}

Result<const Model *> find_model(const Models &models, const std::string &name,
                                 const YamlNode &node) {
  const auto found = models.find(name);
  if (found != models.end()) return &found->second;
  return node.mistake(quote(name) + " is not defined under 'models'" +
                      did_you_mean(name, keys_of(models)));
}

Result<std::string> read_address(const YamlNode &node, const Model &model) {
  const std::string written = TRY(node.text());
  const AddressKind kind = model.can.address;
  if (kind == AddressKind::device_tree) {
    if (written.starts_with('/')) return node.absolute_path();
    return node.mistake(quote(written) +
                        " is not a device-tree path such as /firmware/zynqmp-firmware/pcap");
  }
  if (kind == AddressKind::usb) {
    if (is_usb_name(written) && !contains(written, ',')) return written;
    return node.mistake(quote(written) + " is not usb:SERIAL or usb-port:PORT, without a comma");
  }
  if (auto address = pci_address(written)) return *address;
  if (kind == AddressKind::pci) {
    return node.mistake(quote(written) + " is not a PCI address such as 0000:3b:00.1");
  }
  if (is_plain_name(written)) return written;
  return node.mistake(quote(written) + " is neither a PCI address nor a plain name such as acl0");
}

}  // namespace sfpga
