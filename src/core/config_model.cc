// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/config_model.h"

#include <cstdint>

namespace sfpga {
namespace {

constexpr unsigned most_regions = 64;
constexpr unsigned longest_timeout_s = 86400;

// The site's own GRES type names, which Slurm must be able to tell apart.
class TypeNames {
 public:
  Result<std::string> read(const YamlNode &node, const std::string &generic) {
    std::string name = TRY(node.text());
    if (name == generic) return "";
    if (name.front() < 'a' || name.front() > 'z' ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
      return node.mistake(quote(name) + " must start with a lower-case letter, and go on with " +
                          "lower-case letters, digits, '_' or '-'");
    }
    if (contains(Strings{board_type, tenant_type, "down", "no_consume"}, name)) {
      return node.mistake(quote(name) + " is reserved");
    }
    const Use &first = uses_.emplace(slurm_id(name), Use{name, generic}).first->second;
    if (first.name != name) {
      return node.mistake(fmt::format("Slurm gives {} and {} the same id; rename one", quote(name),
                                      quote(first.name)));
    }
    // Two units of one type that overlap each other would crash slurmctld.
    if (first.generic != generic) {
      return node.mistake(quote(name) + " cannot name both boards and regions");
    }
    return name;
  }

 private:
  struct Use {
    std::string name;
    std::string generic;
  };

  // Slurm compares types by the sum of their names' little-endian 32-bit words.
  static std::uint32_t slurm_id(std::string_view name) {
    std::uint32_t id = 0;
    for (std::size_t i = 0; i < name.size(); ++i) {
      id += static_cast<std::uint32_t>(name[i]) << (8 * (i % 4));
    }
    return id;
  }

  std::map<std::uint32_t, Use> uses_{{slurm_id(board_type), {board_type, board_type}},
                                     {slurm_id(tenant_type), {tenant_type, tenant_type}}};
};

// A count, or a list with each region's type.
Result<Strings> read_regions(const YamlNode &node, TypeNames &names) {
  if (!node.is_list()) return Strings(TRY(node.number(0, most_regions)));
  Strings types;
  for (const YamlNode &item : TRY(node.list())) types.push_back(TRY(names.read(item, tenant_type)));
  if (types.size() > most_regions) {
    return node.mistake(fmt::format("a board has at most {} regions", most_regions));
  }
  return types;
}

Result<EmulatorSettings> read_emulator(const YamlNode &node) {
  const YamlMap map = TRY(node.map({"hardware_dir", "device_dir", "load_ms"}));
  EmulatorSettings settings;
  settings.hardware_dir = TRY(map.require("hardware_dir").and_then(read_absolute_path));
  settings.device_dir = TRY(map.require("device_dir").and_then(read_absolute_path));
  if (auto load_ms = map.find("load_ms")) {
    settings.load_ms = TRY(load_ms->number(0, longest_timeout_s * 1000));
  }
  return settings;
}

Result<Model> read_model(const YamlNode &node, TypeNames &names) {
  const YamlMap map = TRY(
      node.map({"backend", "gres_type", "regions", "load_timeout", "clean_timeout", "emulator"}));
  Model model;
  model.name = node.key();
  const YamlNode backend = TRY(map.require("backend"));
  model.backend = TRY(backend.text());
  if (model.backend != "emulator") {
    return backend.mistake(quote(model.backend) + " is not a back end; the only one is emulator");
  }
  model.emulator = TRY(map.require("emulator").and_then(read_emulator));
  if (auto value = map.find("gres_type")) model.gres_type = TRY(names.read(*value, board_type));
  if (auto value = map.find("regions")) model.region_types = TRY(read_regions(*value, names));
  if (auto value = map.find("load_timeout")) {
    model.load_timeout_s = TRY(value->number(1, longest_timeout_s));
  }
  if (auto value = map.find("clean_timeout")) {
    model.clean_timeout_s = TRY(value->number(1, longest_timeout_s));
  }
  return model;
}

}  // namespace

Result<Models> read_models(const YamlNode &node) {
  Models models;
  TypeNames names;
  for (const YamlNode &entry : TRY(node.entries())) {
    models[entry.key()] = TRY(read_model(entry, names));
  }
  return models;
}

Result<std::string> read_absolute_path(const YamlNode &node) {
  std::string path = TRY(node.text());
  if (!path.starts_with('/')) return node.mistake(quote(path) + " is not an absolute path");
  // These paths reach jobs in comma-separated variables.
  if (contains(path, ',')) return node.mistake(quote(path) + " must not contain a comma");
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace sfpga
