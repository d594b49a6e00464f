// SPDX-License-Identifier: GPL-2.0-or-later
// A board as fpga.yaml describes it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "model/abilities.h"

namespace sfpga {

inline const std::string board_type = "board";
inline const std::string tenant_type = "tenant";

// The values of `scrub` that are not a design's path.
inline const std::string scrub_by_driver = "driver";
inline const std::string no_scrub = "none";

// How a unit is cleaned after a job.
enum class Cleaning { always, between_users, reset_only };

// A cable's name starts with one of these.
inline const std::string usb_by_serial = "usb:";
inline const std::string usb_by_port = "usb-port:";

inline bool is_usb_name(const std::string &text) {
  return (text.starts_with(usb_by_serial) || text.starts_with(usb_by_port)) && !text.ends_with(':');
}

struct HostDirs {
  std::string sysfs = "/sys";
  std::string dev = "/dev";

  // Nodes that share a machine, as in a sandbox, have folders of their own.
  HostDirs on_node(const std::string &node) const {
    return {fill_in(sysfs, {{"node", node}}), fill_in(dev, {{"node", node}})};
  }
};

// One of the shells between which a model's boards are switched.
struct ShellChoice {
  std::string name;
  Strings ids;  // Designs and the card know it by these. The name is among them.
  Strings features;
  std::string image;
  // Each of these takes the place of the model's own, unless it is empty.
  Strings region_frames;
  std::string blank;
  std::string scrub;

  bool operator==(const ShellChoice &) const = default;
};

struct Model {
  std::string name;
  std::string backend;
  std::string gres_type;  // This is a second name beside `board`, or empty.
  Strings region_types;   // Each region has a second name beside `tenant` here, or "".
  // A model gets these where the names above do not tell it from another. See add_own_types().
  std::string own_board_type;
  std::string own_region_type;
  bool always_has_own_types = false;
  Strings features;           // Jobs name these in --constraint.
  unsigned ports = 0;         // The whole board has so many.
  unsigned region_ports = 0;  // Each region has so many.
  unsigned load_timeout_s = 300;
  unsigned clean_timeout_s = 300;
  unsigned probe_interval_s = 30;
  unsigned max_temperature_c = 95;  // 0 means no limit.

  // A design must have been built for these. Each is empty if the site does not say.
  std::string part;
  std::string idcode;
  Strings shells;
  Strings region_frames;

  // With these, `shells` is empty and `features` has those of them all. See with_shell().
  std::vector<ShellChoice> shell_choices;
  Strings switch_program;      // If it is empty, the back end switches the shell.
  unsigned shell_wait_s = 10;  // A board that has just been used keeps its shell for so long.

  std::string blank;  // This is a design's path, or empty.
  std::string scrub;  // This is a design's path, scrub_by_driver, no_scrub, or empty.
  unsigned scrub_seconds = 0;
  Cleaning cleaning = Cleaning::always;
  unsigned keep_design_s = 0;        // A design stays in an idle unit for so long.
  bool shares_kept_designs = false;  // A kept catalogue design then serves other users too.
  Strings restore;       // This program of the site's, with its arguments, puts the shell back.
  std::string withheld;  // If this is set, it says why the boards are offered to no job.

  HostDirs host;
  // This is the back end's own section, as JSON that only the back end reads. It is empty if
  // fpga.yaml has no such section.
  std::string settings;
  Abilities can;

  bool scrubs_by_design() const { return scrub.starts_with('/'); }
};

struct Board {
  std::string name;  // Boards are named b0, b1 and so on, in the order of fpga.yaml.
  std::string address;
  Model model;
  std::map<std::string, Strings> extra_devices = {};  // The key is a node, or "" for every node.
  std::optional<unsigned> socket = {};                // The board is attached to this processor.

  Strings extra_devices_on(const std::string &node) const {
    const auto found = extra_devices.find(extra_devices.contains(node) ? node : "");
    return found != extra_devices.end() ? found->second : Strings{};
  }
};

// Which piece of a board is meant: a region's number, or the whole.
using Part = int;
inline constexpr Part whole_board = -1;
inline constexpr unsigned most_regions = 64;

inline bool parts_overlap(Part left, Part right) {
  return left == right || left == whole_board || right == whole_board;
}

inline Part region_count(const Model &model) {
  return static_cast<Part>(model.region_types.size());
}
inline Part region_count(const Board &board) { return region_count(board.model); }

inline unsigned port_count(const Model &model, Part part) {
  return part == whole_board ? model.ports : model.region_ports;
}

// Tells whether the board's owner can load it past the driver on some node, as by a cable.
inline bool can_be_reloaded_unseen(const Board &board) {
  return !board.extra_devices.empty() || !board.model.restore.empty();
}

// Tells whether a design stays in the unit for the next job.
inline bool keeps_designs(const Board &board, Part part) {
  return board.model.keep_design_s > 0 &&
         (part != whole_board ||
          !(board.model.can.owners_can_load || can_be_reloaded_unseen(board)));
}

// Gives `part` and, for the whole board, its regions.
inline std::vector<Part> covered_parts(Part part, Part regions) {
  std::vector<Part> parts{part};
  for (Part region = 0; part == whole_board && region < regions; ++region) parts.push_back(region);
  return parts;
}

inline std::string unit_name(const Board &board, Part part) {
  return part == whole_board ? board.name : board.name + "r" + std::to_string(part);
}

inline bool is_region_name(const std::string &unit) { return contains(unit, 'r'); }

inline std::string board_name_of(const std::string &unit) { return unit.substr(0, unit.find('r')); }

// Tells by their names whether `unit` is `outer` itself, or one of its regions.
inline bool unit_is_within(const std::string &unit, const std::string &outer) {
  return unit == outer || unit.starts_with(outer + "r");
}

inline bool unit_names_overlap(const std::string &left, const std::string &right) {
  return unit_is_within(left, right) || unit_is_within(right, left);
}

// Gives the kernel's spelling, 0000:3b:00.1, also for that of lspci, which leaves the domain out.
std::optional<std::string> pci_address(std::string_view written);

// Gives the model as it is while its board has that shell, and no other to choose.
Model with_shell(Model model, const ShellChoice &shell);

// Tells whether a scrub leaves the last job's design in place, so that it takes a `blank` design.
bool needs_blank_design(const Model &model);
// Tells whether a cleaning, as it is configured, removes the last job's design.
bool replaces_design(const Model &model);

// Says why the model's boards cannot be cleaned between jobs as it is configured, or gives "".
std::string cleaning_problem(const Model &model);

// Gives a warning if the site's choice of cleaning leaves each job's design running, or "".
std::string cleaning_gap(const Model &model);

// Says why no design can stay in the model's units from one job to the next, or gives "".
std::string keeping_problem(const Model &model);

}  // namespace sfpga
