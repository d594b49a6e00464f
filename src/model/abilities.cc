// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/abilities.h"

#include <array>

#include "model/image.h"

namespace sfpga {
namespace {

using namespace image_format;

Abilities of_dfl(const Model & /*model*/) {
  return {.formats = {gbs},
          .has_regions = true,
          .resets = true,
          .scrubs = true,
          .scrubs_every_card = false,
          .scrubs_regions_apart = false};
}

Abilities of_xrt(const Model &model) {
  return {.formats = {xclbin},
          .needs_true_xclbin = !model.xrt.noop,
          .jobs_can_load = true,
          .resets = true,
          .needs_reset_to_load = true,
          .writes_through_scrub_design = true};
}

Abilities of_fpga_manager(const Model & /*model*/) {
  return {.formats = {bit, bin, pdi},
          .address = AddressKind::device_tree,
          .has_regions = true,
          .shows_its_regions = false,
          .has_loadable_shell = true,
          .applies_overlays = true,
          .has_card_memory = false};
}

Abilities of_coyote(const Model &model) {
  return {.formats = {bin, bit},
          .has_regions = true,
          .has_loadable_shell = !model.coyote.fixed_shell,
          .shell_is_partial = true};
}

// The program is asked itself what fits, and only the site knows whether a job can load the board.
Abilities of_command(const Model &model) {
  const CommandSettings &settings = model.command;
  return {.formats = settings.formats.empty() ? all() : settings.formats,
          .address = AddressKind::pci_or_name,
          .is_in_sysfs = false,
          .has_regions = true,
          .partials_fit_one_region = false,
          .keeps_by_default = false,
          .resets = contains(settings.operations, operation::reset),
          .blanks = contains(settings.operations, operation::blank),
          .scrubs = contains(settings.operations, operation::scrub)};
}

Abilities of_emulator(const Model & /*model*/) {
  return {.formats = all(),
          .is_emulated = true,
          .is_in_sysfs = false,
          .has_regions = true,
          .partials_fit_one_region = false,
          .resets = true,
          .blanks = true,
          .scrubs = true};
}

constexpr std::array backends{std::pair(&backend_name::dfl, &of_dfl),
                              std::pair(&backend_name::xrt, &of_xrt),
                              std::pair(&backend_name::fpga_manager, &of_fpga_manager),
                              std::pair(&backend_name::coyote, &of_coyote),
                              std::pair(&backend_name::command, &of_command),
                              std::pair(&backend_name::emulator, &of_emulator)};

}  // namespace

Strings backend_names() {
  Strings names;
  for (const auto &backend : backends) names.push_back(*backend.first);
  return names;
}

// fpga.yaml names no other back end. A model that has none can do nothing.
Abilities abilities_of(const Model &model) {
  for (const auto &[name, describe] : backends) {
    if (*name == model.backend) return describe(model);
  }
  return {};
}

bool needs_blank_design(const Model &model) {
  const Abilities can = abilities_of(model);
  return !can.blanks && !can.writes_through_scrub_design;
}

bool replaces_design(const Model &model) {
  return model.cleaning != Cleaning::reset_only &&
         (abilities_of(model).blanks || !model.blank.empty() || model.scrubs_by_design());
}

std::string cleaning_problem(const Model &model) {
  if (model.scrub == no_scrub || model.cleaning == Cleaning::reset_only) return "";
  const Abilities can = abilities_of(model);
  Strings missing;
  if (model.blank.empty() && needs_blank_design(model)) missing.emplace_back("'blank'");
  if (model.scrub.empty() && can.has_card_memory) missing.emplace_back("'scrub'");
  if (missing.empty()) return "";
  return "model " + model.name + " is not offered, as its boards cannot be cleaned between jobs; " +
         "in fpga.yaml give it " + join(missing, " and ") + ", or else 'scrub: none'";
}

std::string cleaning_gap(const Model &model) {
  if (!abilities_of(model).needs_true_xclbin || replaces_design(model) || !model.withheld.empty())
    return "";
  return "model " + model.name + " leaves each job's design running, as no reset removes it " +
         "from an Alveo; give it a 'blank' or a 'scrub' design, without 'clean: reset_only'";
}

std::string keeping_problem(const Model &model) {
  if (abilities_of(model).jobs_can_load) return "any job can load an Alveo unseen";
  if (!abilities_of(model).resets) return "this back end has no reset but to load again";
  if (model.scrubs_by_design() && model.cleaning != Cleaning::reset_only)
    return "the scrub design takes its place";
  return "";
}

}  // namespace sfpga
