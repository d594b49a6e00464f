// SPDX-License-Identifier: GPL-2.0-or-later
// The `pools` section of fpga.yaml.
#include "config/sections.h"

namespace sfpga {
namespace {

constexpr std::size_t most_slots = 1024;
constexpr std::size_t usual_watchers = 3;

// Such a word can go into the name of a variable or a licence.
bool is_word(const std::string &text, std::string_view also) {
  const auto is_letter = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_allowed = [&](char letter) {
    return is_letter(letter) || (letter >= '0' && letter <= '9') || contains(also, letter);
  };
  return !text.empty() && text.size() <= 64 && is_letter(text[0]) &&
         std::ranges::all_of(text, is_allowed);
}

// The keys that both a pool and a board can have. A board's overrule or add to its pool's.
struct Declared {
  std::optional<YamlNode> slots;
  std::optional<YamlNode> nodes;
  std::optional<YamlNode> probe;
  Properties properties;
  std::vector<YamlNode> devices;
  std::vector<YamlNode> mounts;
};

Status read_properties(const YamlNode &node, Properties &properties) {
  const Strings reserved{"pool", "board", "slot", "name", "devices"};
  std::set<std::string> seen;
  for (const YamlNode &entry : TRY(node.entries())) {
    const std::string key = to_lower(entry.key());
    if (!is_word(key, "_"))
      return entry.mistake("a property's name is a letter, and then letters, digits and '_'");
    if (contains(reserved, key))
      return entry.mistake("every slot has this already; choose another name");
    if (!seen.insert(key).second)
      return entry.mistake("it is given twice, in upper and lower case");
    properties[key] = TRY(entry.text());
  }
  return {};
}

Result<Declared> read_declared(const YamlMap &map, Declared declared) {
  if (auto node = map.find("slots")) declared.slots = node;
  if (auto node = map.find("nodes")) declared.nodes = node;
  if (auto node = map.find("probe")) declared.probe = node;
  if (auto node = map.find("properties")) TRY(read_properties(*node, declared.properties));
  if (auto node = map.find("devices")) append(declared.devices, TRY(node->one_or_list()));
  if (auto node = map.find("mounts"))
    append(declared.mounts, node->is_map() ? std::vector{*node} : TRY(node->one_or_list()));
  return declared;
}

Result<std::string> read_path(const YamlNode &node, const Fields &fields) {
  const std::string path = fill_in(TRY(node.text()), fields);
  if (contains(path, '{'))
    return node.mistake(quote(path) +
                        " has a field other than {pool}, {board}, {slot} or a property");
  if (!path.starts_with('/') || contains(path, ',') || contains(path, ':'))
    return node.mistake(quote(path) + " is not an absolute path without a comma or a colon");
  return path;
}

Result<Mount> read_mount(const YamlNode &node, const Fields &fields) {
  if (!node.is_map()) {
    const std::string path = TRY(read_path(node, fields));
    return Mount{path, path};
  }
  const YamlMap map = TRY(node.map({"source", "target", "read_only"}));
  Mount mount;
  mount.target = mount.source = TRY(read_path(TRY(map.require("source")), fields));
  if (auto target = map.find("target")) mount.target = TRY(read_path(*target, fields));
  if (auto value = map.find("read_only")) mount.is_read_only = TRY(value->boolean());
  return mount;
}

Result<Confinement> read_confinement(const YamlNode &node) {
  const std::map<std::string, Confinement> kinds{{"address", Confinement::address},
                                                 {"ports", Confinement::ports},
                                                 {"board", Confinement::board},
                                                 {"none", Confinement::none}};
  const std::string name = TRY(node.text());
  if (kinds.contains(name)) return kinds.at(name);
  return node.mistake(quote(name) + " is unknown; use address, ports, board or none");
}

class PoolReader {
 public:
  PoolReader(const Models &models, const NodeListReader &read_nodes)
      : models_(models), read_nodes_(read_nodes) {}

  Result<Pool> read(const YamlNode &node) {
    if (!is_word(node.key(), "_-"))
      return node.mistake("a pool's name is a small letter, and then those, digits, '_' and '-'");
    const YamlMap map = TRY(node.map({"model", "boards", "grace", "probed_by", "confine", "nodes",
                                      "slots", "probe", "properties", "devices", "mounts"}));
    pool_ = {};
    pool_.name = node.key();
    mounts_.clear();
    if (auto value = map.find("grace")) pool_.grace_s = TRY(value->number(0, 86400));
    if (auto value = map.find("confine")) pool_.confinement = TRY(read_confinement(*value));
    TRY(read_boards(TRY(map.require("boards")), TRY(read_model(TRY(map.require("model")))),
                    TRY(read_declared(map, {}))));
    if (pool_.nodes.empty()) return node.mistake("no node reaches all its boards");
    TRY(read_watchers(map));
    return pool_;
  }

 private:
  Result<Model> read_model(const YamlNode &node) const {
    const Model &model = *TRY(find_model(models_, TRY(node.text()), node));
    if (!model.can.serves_pools) return node.mistake("a pool's model needs 'backend: command'");
    if (!model.shell_choices.empty()) return node.mistake("a pool's model cannot have 'shells'");
    if (!model.withheld.empty()) return node.mistake(model.withheld);
    return model;
  }

  static Result<unsigned> slot_count(const Declared &declared, const Model &model) {
    const auto regions = static_cast<unsigned>(region_count(model));
    if (!declared.slots) return std::max(regions, 1U);
    const unsigned count = TRY(declared.slots->number(1, most_regions));
    if (regions == 0 || count == regions) return count;
    return declared.slots->mistake(
        fmt::format("a slot is a region, and the model {} has {}", model.name, regions));
  }

  Status read_boards(const YamlNode &list, const Model &model, const Declared &of_pool) {
    std::vector<std::tuple<YamlNode, Declared, unsigned>> boards;
    bool are_shared = region_count(model) > 0;
    std::size_t total = 0;
    for (const YamlNode &item : TRY(list.list())) {
      const YamlMap map =
          TRY(item.map({"name", "nodes", "slots", "probe", "properties", "devices", "mounts"}));
      Declared declared = TRY(read_declared(map, of_pool));
      if (!declared.nodes) return item.mistake("give it or its pool the 'nodes' that reach it");
      const unsigned count = TRY(slot_count(declared, model));
      are_shared = are_shared || count > 1;
      total += count;
      if (total > most_slots)
        return list.mistake(fmt::format("a pool has at most {} slots", most_slots));
      boards.emplace_back(TRY(map.require("name")), std::move(declared), count);
    }
    if (boards.empty()) return list.mistake("list at least one board");
    for (const auto &[name, declared, count] : boards) {
      PoolBoard board{TRY(name.text()), model, {}, {}, {}};
      board.nodes = TRY(read_nodes_(*declared.nodes));
      if (!is_plain_name(board.name))
        return name.mistake("a board's name is made of letters, digits, '.', '_' and '-'");
      if (are_shared) board.model.region_types.resize(count);
      TRY(add_board(name, std::move(board), declared, count));
    }
    return {};
  }

  Status add_board(const YamlNode &name, PoolBoard board, const Declared &declared,
                   unsigned count) {
    std::set<std::string> names{board.name};
    for (unsigned number = 0; number < count; ++number) {
      board.slots.push_back(TRY(read_slot(board, number, declared)));
      names.insert(board.slots.back().name);
    }
    for (const std::string &one : names) {
      if (!names_.insert(one).second)
        return name.mistake(fmt::format("another board or slot is named {} too", one));
    }
    if (declared.probe) {
      Fields fields = board.slots.front().properties;
      fields.insert({{"pool", pool_.name}, {"board", board.name}});
      for (const std::string &word : TRY(read_program(*declared.probe, keys_of(fields))))
        board.probe.push_back(fill_in(word, fields));
    }
    const std::set<std::string> nodes(board.nodes.begin(), board.nodes.end());
    if (pool_.boards.empty()) pool_.nodes = nodes;
    std::erase_if(pool_.nodes, [&nodes](const std::string &node) { return !nodes.contains(node); });
    pool_.boards.push_back(std::move(board));
    return {};
  }

  Result<Slot> read_slot(const PoolBoard &board, unsigned number, const Declared &declared) {
    const Part part = region_count(board.model) > 0 ? static_cast<Part>(number) : whole_board;
    Slot slot{unit_name({board.name, "", {}}, part), board.name, number};
    Fields fields{{"pool", pool_.name}, {"board", board.name}, {"slot", std::to_string(number)}};
    for (const auto &[key, value] : declared.properties)
      slot.properties[key] = fill_in(value, fields);
    fields.insert(slot.properties.begin(), slot.properties.end());
    for (const YamlNode &item : declared.devices)
      slot.devices.push_back(TRY(read_path(item, fields)));
    for (const YamlNode &item : declared.mounts) {
      const Mount &mount = slot.mounts.emplace_back(TRY(read_mount(item, fields)));
      // A job can have any two slots, so their mounts must not clash.
      if (mounts_.try_emplace(mount.target, mount).first->second == mount) continue;
      return item.mistake(quote(mount.target) +
                          " is the target of another mount too; put {board} and {slot} into it");
    }
    return slot;
  }

  Status read_watchers(const YamlMap &map) {
    const auto listed = map.find("probed_by");
    for (const std::string &node : listed ? TRY(read_nodes_(*listed)) : pool_.boards[0].nodes) {
      if (contains(pool_.watchers, node)) continue;
      if (pool_.nodes.contains(node)) {
        if (listed || pool_.watchers.size() < usual_watchers) pool_.watchers.push_back(node);
      } else if (listed) {
        return listed->mistake(fmt::format("{} does not reach all the pool's boards", node));
      }
    }
    return {};
  }

  const Models &models_;
  const NodeListReader &read_nodes_;
  std::set<std::string> names_;  // These name the boards and slots of all pools.
  Pool pool_;
  std::map<std::string, Mount> mounts_;  // These are this pool's, by target.
};

}  // namespace

Result<Pools> read_pools(const YamlNode &node, const Models &models,
                         const NodeListReader &read_nodes) {
  PoolReader reader(models, read_nodes);
  Pools pools;
  for (const YamlNode &entry : TRY(node.entries())) pools[entry.key()] = TRY(reader.read(entry));
  share_out_addresses(pools);
  return pools;
}

}  // namespace sfpga
