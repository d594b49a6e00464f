// SPDX-License-Identifier: GPL-2.0-or-later
// Writes an fpga.yaml for the boards that were found. One that cannot be used is a comment.
#include "sfpga/discover/discover.h"

namespace sfpga::cli {
namespace {

// Quotes a string, and makes it printable, since sysfs does not always give text.
std::string yaml_string(std::string_view text) {
  return "'" + join(split(printable(text), "'"), "''") + "'";
}

std::string yaml_list(const Strings &items) {
  return "[" + join(transformed(items, yaml_string), ", ") + "]";
}

std::string region_lines(Strings types) {
  if (types.empty()) return "";
  if (join(types, "").empty()) return fmt::format("    regions: {}\n", types.size());
  std::ranges::replace(types, "", tenant_type);
  return fmt::format("    regions: {}\n", yaml_list(types));
}

std::string takeover_lines(const Takeover &takeover) {
  std::string lines;
  for (const std::string &note : takeover.notes) lines += yaml_comment("To look into: " + note);
  if (!takeover.default_type.empty())
    lines += fmt::format("default_type: {}\n", yaml_string(takeover.default_type));
  if (!takeover.plain_nodes.empty()) {
    lines += yaml_comment("These keep their gres.conf, unless they are under 'nodes' too.");
    lines += fmt::format("plain_nodes: {}\n", yaml_list(takeover.plain_nodes));
  }
  return lines;
}

// Only the site can build the blank and scrub designs, so it must choose.
std::string cleaning_lines(const Model &model) {
  const std::string indent = "    ";
  std::string lines = model.scrub.empty() ? "" : fmt::format("{}scrub: {}\n", indent, model.scrub);
  if (cleaning_problem(model).empty()) return lines;
  const Abilities &can = model.can;
  lines += yaml_comment(
      "No job gets these boards until they can be cleaned; see hardware.md. Fill in:", indent);
  if (needs_blank_design(model)) lines += yaml_comment("blank: /path/to/design", indent);
  if (can.has_card_memory && model.scrub.empty()) {
    lines += yaml_comment("scrub: /path/to/design", indent);
    if (!can.writes_through_scrub_design) lines += yaml_comment("scrub_seconds: 10", indent);
  }
  return lines +
         yaml_comment("Or let each job find what the last one left, with 'scrub: none'.", indent);
}

std::string part_lines(const Model &model) {
  if (!model.can.lack.empty())
    return yaml_comment("No job gets these boards until the model has " + model.can.lack + ".",
                        "    ");
  std::string part =
      model.part.empty() ? "" : fmt::format("    part: {}\n", yaml_string(model.part));
  if (model.idcode == idcode_of_part(model.part)) return part;
  return part + fmt::format("    idcode: {}\n", yaml_string(model.idcode));
}

std::string model_lines(const Model &model) {
  std::string lines = fmt::format("    backend: {}\n", model.backend);
  if (!model.gres_type.empty())
    lines += fmt::format("    gres_type: {}\n", yaml_string(model.gres_type));
  lines += part_lines(model) + region_lines(model.region_types);
  if (!model.shells.empty()) lines += fmt::format("    shell: {}\n", yaml_list(model.shells));
  return lines + cleaning_lines(model);
}

// Boards that differ in anything get models of their own.
class ModelList {
 public:
  std::string name_for(const Model &model) {
    const std::string lines = model_lines(model);
    for (unsigned variant = 1;; ++variant) {
      std::string name = variant == 1 ? model.name : fmt::format("{}-{}", model.name, variant);
      if (models_.try_emplace(name, lines).first->second == lines) return name;
    }
  }

  std::string text() const {
    std::string lines;
    for (const auto &[name, body] : models_)
      lines += fmt::format("  {}:\n{}", yaml_string(name), body);
    return lines;
  }

 private:
  std::map<std::string, std::string> models_;
};

}  // namespace

std::string yaml_comment(std::string_view text, std::string_view indent) {
  return fmt::format("{}# {}\n", indent, printable(text));
}

std::string discovered_yaml(const std::string &node, const FoundBoards &boards,
                            const Takeover &takeover) {
  const std::string indent = "      ";
  ModelList models;
  std::string board_lines;
  std::string unusable;
  for (const FoundBoard &found : boards) {
    const Board &board = found.board;
    std::string about = found.description;
    if (!found.functions.empty()) about += ", with " + join(found.functions, ", ");
    if (found.state.devices.error.empty()) {
      board_lines += yaml_comment(about, indent);
      const Strings extra = board.extra_devices_on(node);
      board_lines += fmt::format(
          "{}- {{model: {}, address: {}{}}}\n", indent, yaml_string(models.name_for(board.model)),
          yaml_string(board.address), extra.empty() ? "" : ", extra_devices: " + yaml_list(extra));
      continue;
    }
    if (!board.model.shells.empty()) about += ", shell " + join(board.model.shells, ", ");
    unusable += yaml_comment(
        fmt::format("Left out: {} ({}): {}", board.address, about, found.state.devices.error));
  }
  const std::string nodes = board_lines.empty() ? ""
                                                : fmt::format("  - names: {}\n    boards:\n{}",
                                                              yaml_string(node), board_lines);
  return fmt::format("version: 1\n{}\nmodels:\n{}\nnodes:\n{}{}", takeover_lines(takeover),
                     models.text(), nodes, unusable);
}

}  // namespace sfpga::cli
