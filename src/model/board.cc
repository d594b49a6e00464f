// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/board.h"

#include <algorithm>

namespace sfpga {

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

Model with_shell(Model model, const ShellChoice &shell) {
  model.shells = shell.ids;
  if (!shell.region_frames.empty()) model.region_frames = shell.region_frames;
  if (!shell.blank.empty()) model.blank = shell.blank;
  if (!shell.scrub.empty()) model.scrub = shell.scrub;
  model.shell_choices.clear();
  return model;
}

bool needs_blank_design(const Model &model) {
  const Abilities &can = model.can;
  return !can.blanks && !can.writes_through_scrub_design;
}

bool replaces_design(const Model &model) {
  return model.cleaning != Cleaning::reset_only &&
         (model.can.blanks || !model.blank.empty() || model.scrubs_by_design());
}

std::string cleaning_problem(const Model &model) {
  if (model.scrub == no_scrub || model.cleaning == Cleaning::reset_only) return "";
  const Abilities &can = model.can;
  Strings missing;
  if (model.blank.empty() && needs_blank_design(model)) missing.emplace_back("'blank'");
  if (model.scrub.empty() && can.has_card_memory) missing.emplace_back("'scrub'");
  if (missing.empty()) return "";
  return "model " + model.name + " is not offered, as its boards cannot be cleaned between jobs; " +
         "in fpga.yaml give it " + join(missing, " and ") + ", or else 'scrub: none'";
}

std::string cleaning_gap(const Model &model) {
  if (!model.can.design_outlasts_reset || replaces_design(model) || !model.withheld.empty())
    return "";
  return "model " + model.name + " leaves each job's design running, as no reset removes it " +
         "from " + model.can.hardware +
         "; give it a 'blank' or a 'scrub' design, without 'clean: reset_only'";
}

std::string keeping_problem(const Model &model) {
  if (model.can.jobs_can_load) return "any job can load " + model.can.hardware + " unseen";
  if (!model.can.resets) return "this back end has no reset but to load again";
  if (model.scrubs_by_design() && model.cleaning != Cleaning::reset_only)
    return "the scrub design takes its place";
  return "";
}

}  // namespace sfpga
