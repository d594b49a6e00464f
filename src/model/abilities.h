// SPDX-License-Identifier: GPL-2.0-or-later
// What a model's hardware can do. Its back end fills this in when fpga.yaml is read, and all code
// outside the back ends goes by this and never by a back end's name.
#pragma once

#include "util/text.h"

namespace sfpga {

enum class AddressKind { pci, device_tree, pci_or_name, usb };

// No account has this id, so nobody else gains from the devices that are opened to it.
inline constexpr unsigned loader_uid = 65529;

struct Abilities {
  std::string hardware = "this hardware";  // Messages use this name.
  Strings formats = {};
  // A file with one of these extensions is of that format, unless we know it by its contents.
  Strings site_formats = {};
  std::string lack = {};          // This says what the model must be given before jobs can have it.
  std::string site_program = {};  // The back end runs this as root, if it is not empty.
  AddressKind address = AddressKind::pci;
  bool is_emulated = false;
  bool is_in_sysfs = true;        // Other boards are found only by a probe of their address.
  bool lists_its_boards = false;  // The back end can find boards that sysfs does not show.
  bool serves_pools = false;

  bool has_regions = false;
  bool shows_its_regions = true;
  bool partials_fit_one_region = true;  // A partial image for one region does not fit another.

  bool has_loadable_shell = false;  // The owner of a board can replace its shell too.
  bool switches_shells = false;     // It has Backend::load_shell().
  bool shell_is_partial = false;    // The shell's image is a partial one, as those of regions are.
  // An xclbin must have a bitstream, and an interface uuid if the shell has one.
  bool needs_true_xclbin = false;
  bool takes_partials = true;
  bool loads_inner_gbs = false;  // Of a file of oneAPI's it loads only the .gbs inside.
  bool applies_overlays = false;
  bool takes_users_overlays = false;
  bool jobs_can_load = false;    // A job can load a design without sfpgad seeing it.
  bool owners_can_load = false;  // Only the owner of a whole board can do that.
  bool runs_a_loader = false;    // A program opens the board's devices as `loader_uid`.
  bool keeps_by_default = true;

  bool resets = false;
  bool design_outlasts_reset = false;
  bool needs_reset_to_load = false;  // A design can wedge the board so that it takes no other.
  // These two say that the back end can do so without a design of the site's.
  bool blanks = false;
  bool scrubs = false;
  bool scrubs_every_card = true;
  bool scrubs_regions_apart = true;
  // The back end writes to the memory through the scrub design. Other scrub designs write by
  // themselves.
  bool writes_through_scrub_design = false;
  bool has_card_memory = true;
};

}  // namespace sfpga
