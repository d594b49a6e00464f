// SPDX-License-Identifier: GPL-2.0-or-later
// What each kind of hardware can do. slurmctld needs this too, so it is apart from the back ends.
#pragma once

#include "model/board.h"

namespace sfpga {

// What a site's program can offer beside probe and load.
namespace operation {
inline const std::string discover = "discover";
inline const std::string check = "check";
inline const std::string reset = "reset";
inline const std::string blank = "blank";
inline const std::string scrub = "scrub";
}  // namespace operation

enum class AddressKind { pci, device_tree, pci_or_name };

// Outside the back ends and their settings, code goes by these and not by a back end's name.
struct Abilities {
  Strings formats;
  AddressKind address = AddressKind::pci;
  bool is_emulated = false;
  bool is_in_sysfs = true;  // Or else only its own probe finds it.

  bool has_regions = false;
  bool shows_its_regions = true;
  bool partials_fit_one_region = true;  // A partial image for one region does not fit another.

  bool has_loadable_shell = false;  // Its owner can replace that too.
  bool shell_is_partial = false;    // The image of its shell is one, like those of its regions.
  bool needs_true_xclbin = false;   // With a bitstream, and an interface uuid if the shell has one.
  bool applies_overlays = false;
  bool jobs_can_load = false;  // By themselves, without us seeing it.
  bool keeps_by_default = true;

  bool resets = false;
  bool needs_reset_to_load = false;  // A design can wedge it so that it takes no other.
  // These two are about doing so without a design of the site's.
  bool blanks = false;
  bool scrubs = false;
  bool scrubs_every_card = true;
  bool scrubs_regions_apart = true;
  bool writes_through_scrub_design = false;  // Or else that design does the writing.
  bool has_card_memory = true;
};

Strings backend_names();
Abilities abilities_of(const Model &model);

// Whether only a `blank` design would take the last job's design out of a board that is scrubbed.
bool needs_blank_design(const Model &model);
// Whether a cleaning takes it out, as the model is configured.
bool replaces_design(const Model &model);

// Why the model's boards cannot be cleaned between jobs as it is configured, or empty.
std::string cleaning_problem(const Model &model);

// What a site may wrongly expect of the cleaning that it has chosen, or empty.
std::string cleaning_gap(const Model &model);

// Why no design can stay in the model's units from one job to the next, or empty.
std::string keeping_problem(const Model &model);

}  // namespace sfpga
