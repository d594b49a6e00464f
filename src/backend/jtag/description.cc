// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/jtag/jtag.h"
#include "model/design.h"

namespace sfpga::jtag {
namespace {

Result<std::string> read_name(const YamlNode &node) {
  std::string name = TRY(node.text());
  if (is_plain_name(name) && !name.starts_with('-')) return name;
  return node.mistake(
      fmt::format("{} is no name from 'openFPGALoader --list-{}s'", quote(name), node.key()));
}

Result<nlohmann::json> read_section(const YamlNode &node, const Model & /*model*/) {
  Settings settings;
  const YamlMap map =
      TRY(node.map({"board", "cable", "loader", "firmware", "frequency", "index", "done_bit"}));
  if (auto value = map.find("board")) settings.board = TRY(read_name(*value));
  if (auto value = map.find("cable")) settings.cable = TRY(read_name(*value));
  if (auto value = map.find("loader")) settings.loader = TRY(value->absolute_path());
  if (auto value = map.find("frequency")) settings.frequency = TRY(value->number(1000, 100000000));
  if (auto value = map.find("index")) settings.index = TRY(value->number(0, 4)) + 1;
  if (auto value = map.find("done_bit")) settings.done_bit = TRY(value->number(1, 8191));
  if (auto value = map.find("firmware")) {
    settings.firmware = TRY(value->absolute_path());
    if (contains(settings.firmware, ' '))
      return value->mistake("jobs get this path among other words, so it can have no space");
  }
  return nlohmann::json(settings);
}

Strings formats_of(const Model &model) {
  using namespace image_format;
  switch (maker_of(model.idcode)) {
    case Maker::amd: return {bit, bin, svf};
    case Maker::lattice: return {lattice, svf};
    case Maker::gowin: return {fs, svf};
    case Maker::altera:
      // The loader would write an .rbf into the flash of a MAX 10.
      return done_bit_of(model) && !model.idcode.starts_with("031") ? Strings{rbf, svf}
                                                                    : Strings{svf};
    case Maker::unknown: break;
  }
  return {};
}

std::string lack_of(const Model &model) {
  if (maker_of(model.idcode) != Maker::unknown) return "";
  if (to_lower(model.part).starts_with("ice40"))
    return "the back end command, as an iCE40 has no JTAG port";
  if (!model.idcode.empty())
    return "the back end command, as its IDCODE is not of AMD, Altera, Gowin or Lattice";
  return model.part.empty() ? "a 'part'" : "the 'idcode' that 'openFPGALoader --detect' shows";
}

Abilities abilities(const Model &model) {
  return {.hardware = "a board on a JTAG cable",
          .formats = formats_of(model),
          .lack = lack_of(model),
          .address = AddressKind::usb,
          .takes_partials = false,
          .jobs_can_load = true,
          .runs_a_loader = true,
          .blanks = true,
          .has_card_memory = false};
}

}  // namespace

std::optional<unsigned> done_bit_of(const Model &model) {
  const unsigned given = backend_settings<Settings>(model).done_bit;
  return given != 0 ? std::optional(given) : sfpga::done_bit_of(model.idcode);
}

Description description() { return {read_section, abilities}; }

}  // namespace sfpga::jtag
