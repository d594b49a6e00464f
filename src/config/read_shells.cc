// SPDX-License-Identifier: GPL-2.0-or-later
// What a model's designs must be built for: its part, and its shell or its choice of shells.
#include "config/sections.h"
#include "model/fit.h"
#include "model/image.h"

namespace sfpga {
namespace {

constexpr std::size_t most_shells = 64;

// Gives eight hex digits, as `sfpga inspect` prints them.
Result<std::string> read_hex_word(const YamlNode &node, std::string text) {
  if (text.starts_with("0x")) text.erase(0, 2);
  if (text.size() > 8 || !is_hex(text)) {
    return node.mistake("expected up to 8 hex digits, not " + quote(TRY(node.text())));
  }
  return fmt::format("{:0>8}", text);
}

Result<Strings> read_region_frames(const YamlNode &node, const Model &model) {
  Strings frames;
  for (const YamlNode &item : TRY(node.one_or_list())) {
    const std::string text = to_lower(TRY(item.text()));
    const std::size_t after_die = text.find(':') + 1;
    frames.push_back(text.substr(0, after_die) + TRY(read_hex_word(item, text.substr(after_die))));
  }
  if (frames.size() == model.region_types.size()) return frames;
  return node.mistake("give one for each of the " + counted(model.region_types.size(), "region"));
}

Result<Strings> read_ids(const YamlMap &map) {
  Strings ids;
  if (const auto value = map.find("shell")) {
    for (const YamlNode &item : TRY(value->one_or_list()))
      ids.push_back(TRY(read_shell_name(item)));
  }
  return ids;
}

Status check_is_feature(const YamlNode &node, const std::string &name) {
  if (is_plain_name(name)) return {};
  return node.mistake(quote(name) + " must be made of letters, digits, '.', '_' and '-'");
}

Result<Strings> read_features(const YamlMap &map, const Strings &otherwise) {
  const auto node = map.find("features");
  if (!node) return otherwise;
  Strings features = TRY(node->names());
  for (const std::string &name : features) TRY(check_is_feature(*node, name));
  return features;
}

Status read_details(const YamlNode &node, const Model &model, ShellChoice &shell) {
  const YamlMap map =
      TRY(node.map({"shell", "features", "image", "blank", "scrub", "region_frames"}));
  append(shell.ids, TRY(read_ids(map)));
  append(shell.features, TRY(read_features(map, {})));
  for (const auto &[key, path] :
       {std::pair("image", &shell.image), std::pair("blank", &shell.blank),
        std::pair("scrub", &shell.scrub)}) {
    if (const auto value = map.find(key)) *path = TRY(value->absolute_path());
  }
  if (const auto value = map.find("region_frames"))
    shell.region_frames = TRY(read_region_frames(*value, model));
  return {};
}

// Says why the back end alone cannot switch a board to the shell, or gives "".
std::string switching_problem(const Model &model, const ShellChoice &shell) {
  const std::string extension = to_lower(Path(shell.image).extension().native());
  const Abilities &can = model.can;
  if (contains(Strings{".mcs", ".pof", ".jic", ".rpd"}, extension) ||
      (!can.has_loadable_shell && !can.switches_shells)) {
    return "this back end could reach the shell only by flash and a reboot, which no job may "
           "cause; if a program of yours can do without the reboot, name it in 'switch'";
  }
  if (can.has_loadable_shell && shell.blank.empty())
    return "give the shell a 'blank' design, whose load brings it";
  if (can.has_loadable_shell && !shell.image.empty())
    return "its 'blank' design brings the shell, so it has no 'image'";
  return can.switches_shells && !can.is_emulated && shell.image.empty()
             ? "give the shell the 'image' that is to be loaded"
             : "";
}

Status add_choice(const YamlNode &node, const std::string &name, Model &model) {
  TRY(check_is_feature(node, name));
  if (contains(model.shell_choices, name, &ShellChoice::name))
    return node.mistake(quote(name) + " is listed twice");
  if (model.shell_choices.size() == most_shells)
    return node.mistake(fmt::format("a model has at most {} shells", most_shells));
  ShellChoice shell;
  shell.name = name;
  shell.ids = {canonical_id(name)};
  shell.features = {name};
  if (node.is_map()) TRY(read_details(node, model, shell));
  const std::string problem = model.switch_program.empty() ? switching_problem(model, shell) : "";
  if (!problem.empty()) return node.mistake(problem);
  append(model.features, shell.features);
  model.shell_choices.push_back(std::move(shell));
  return {};
}

// The value is a list of names, or a map with each shell's details.
Status read_choices(const YamlNode &node, Model &model) {
  if (!model.shells.empty())
    return node.mistake("a model has either 'shell' or 'shells'; move the ids into the second");
  if (node.is_map()) {
    for (const YamlNode &entry : TRY(node.entries())) {
      if (!entry.is_map()) return entry.mistake("expected the shell's keys, or {} for none");
      TRY(add_choice(entry, entry.key(), model));
    }
  } else {
    for (const std::string &name : TRY(node.names())) TRY(add_choice(node, name, model));
  }
  if (model.shell_choices.empty()) return node.mistake("name at least one shell");
  model.features = distinct(model.features);
  return {};
}

}  // namespace

Status read_target(const YamlMap &map, Model &model) {
  if (auto value = map.find("part")) model.part = TRY(value->text());
  model.idcode = idcode_of_part(model.part);
  if (auto value = map.find("idcode")) {
    model.idcode = TRY(read_hex_word(*value, to_lower(TRY(value->text()))));
    model.idcode.front() = '0';  // This digit is the revision.
  }
  model.shells = TRY(read_ids(map));
  if (auto value = map.find("region_frames"))
    model.region_frames = TRY(read_region_frames(*value, model));
  model.features = TRY(read_features(map, features_of_shells(model.shells)));
  return {};
}

Status read_shells(const YamlMap &map, Model &model) {
  if (auto value = map.find("switch"))
    model.switch_program = TRY(read_program(*value, {"address", "unit", "node", "shell", "image"}));
  if (auto value = map.find("shell_wait")) model.shell_wait_s = TRY(value->number(0, 86400));
  const auto node = map.find("shells");
  if (!node) return {};
  TRY(read_choices(*node, model));

  // The rules for cleaning go by the model's own designs, so it gets those of its first shell.
  for (const auto &[key, own, models] : {std::tuple("blank", &ShellChoice::blank, &model.blank),
                                         std::tuple("scrub", &ShellChoice::scrub, &model.scrub)}) {
    const auto having = std::ranges::count_if(
        model.shell_choices, [own = own](const ShellChoice &one) { return !(one.*own).empty(); });
    if (having > 0 && (having < std::ssize(model.shell_choices) || map.find(key)))
      return node->mistake(fmt::format("give '{}' either to each shell or to the model", key));
    *models = model.shell_choices.front().*own;
  }
  return {};
}

}  // namespace sfpga
