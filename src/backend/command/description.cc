// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/command/command.h"
#include "model/design.h"
#include "model/image.h"
#include "util/nearest.h"

namespace sfpga::command {
namespace {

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

// A word that is no format of ours is an extension. With its dot it may be any word.
Status read_formats(const YamlNode &node, Settings &settings) {
  for (const YamlNode &item : TRY(node.one_or_list())) {
    const std::string word = to_lower(TRY(item.text()));
    const std::string name = word.substr(word.starts_with('.') ? 1 : 0);
    const bool is_ours = contains(image_format::all(), word);
    const std::string hint = is_ours || name != word ? "" : did_you_mean(word, image_format::all());
    if (!hint.empty() || !is_plain_name(name) || contains(name, '.')) {
      return item.mistake(
          fmt::format("{} is not one of {}{}; for another format, write a dot and "
                      "the last extension of its files",
                      quote(word), join(image_format::all(), ", "), hint));
    }
    settings.formats.push_back(name);
    if (!is_ours) settings.site_formats.push_back(name);
  }
  return {};
}

Result<nlohmann::json> read_section(const YamlNode &node, const Model & /*model*/) {
  Settings settings;
  const YamlMap map = TRY(node.map({"program", "operations", "formats", "settings"}));
  settings.program = TRY(read_program(TRY(map.require("program")), {}));
  using namespace operation;
  settings.operations = TRY(read_words(map, "operations", {discover, check, reset, blank, scrub}));
  if (const auto formats = map.find("formats")) TRY(read_formats(*formats, settings));
  settings.settings = TRY(read_program_settings(map));
  return nlohmann::json(settings);
}

Abilities abilities(const Model &model) {
  const auto settings = backend_settings<Settings>(model);
  // The program itself is asked what fits, and only the site knows whether a job can load a board.
  return {.formats = settings.formats.empty() ? image_format::all() : settings.formats,
          .site_formats = settings.site_formats,
          .site_program = settings.program.at(0),
          .address = AddressKind::pci_or_name,
          .is_in_sysfs = false,
          .lists_its_boards = contains(settings.operations, operation::discover),
          .serves_pools = true,
          .has_regions = true,
          .partials_fit_one_region = false,
          .keeps_by_default = false,
          .resets = contains(settings.operations, operation::reset),
          .blanks = contains(settings.operations, operation::blank),
          .scrubs = contains(settings.operations, operation::scrub)};
}

}  // namespace

Description description() {
  return {.read_section = read_section, .abilities = abilities, .needs_section = true};
}

}  // namespace sfpga::command
