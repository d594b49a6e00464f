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

// What an entry of `extra_devices` starts with, unless it is a path.
inline const std::string usb_by_serial = "usb:";
inline const std::string usb_by_port = "usb-port:";

struct HostDirs {
  std::string sysfs = "/sys";
  std::string dev = "/dev";
};

struct Model {
  std::string name;
  std::string backend;
  std::string gres_type;  // A second name beside `board`, or empty.
  Strings region_types;   // One per region: its second name beside `tenant`, or empty.
  // Further names, where those above do not tell the model from another; see add_own_types().
  std::string own_board_type;
  std::string own_region_type;
  bool always_has_own_types = false;
  Strings features;           // For Slurm's --constraint.
  unsigned ports = 0;         // Of the whole board.
  unsigned region_ports = 0;  // Of each region.
  unsigned load_timeout_s = 300;
  unsigned clean_timeout_s = 300;
  unsigned probe_interval_s = 30;
  unsigned max_temperature_c = 95;  // 0 for no limit.

  // What a design must have been built for. Each is empty if the site does not say.
  std::string part;
  std::string idcode;
  Strings shells;
  Strings region_frames;

  std::string blank;  // A design's path, or empty.
  std::string scrub;  // A design's path, one of the two values above, or empty.
  unsigned scrub_seconds = 0;
  Cleaning cleaning = Cleaning::always;
  unsigned keep_design_s = 0;        // For how long a design stays in an idle unit.
  bool shares_kept_designs = false;  // Whether the catalogue's then serve another user's job too.
  Strings restore;       // The site's program that puts the shell back, with its arguments.
  std::string withheld;  // Why its boards are offered to no job, or empty.

  HostDirs host;
  // This is the back end's own section, as JSON that only the back end reads. It is empty if
  // fpga.yaml has no such section.
  std::string settings;
  Abilities can;

  bool scrubs_by_design() const { return scrub.starts_with('/'); }
};

struct Board {
  std::string name;  // b0, b1, ... in the order of fpga.yaml.
  std::string address;
  Model model;
  std::map<std::string, Strings> extra_devices = {};  // By node, or under "" for every node.
  std::optional<unsigned> socket = {};                // The processor that it is attached to.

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

// On any node: whether its owner can load it past the driver, as by a cable.
inline bool can_be_reloaded_unseen(const Board &board) {
  return !board.extra_devices.empty() || !board.model.restore.empty();
}

// Whether a design stays for the next job.
inline bool keeps_designs(const Board &board, Part part) {
  return board.model.keep_design_s > 0 && (part != whole_board || !can_be_reloaded_unseen(board));
}

// `part` and, for the whole board, its regions.
inline std::vector<Part> covered_parts(Part part, Part regions) {
  std::vector<Part> parts{part};
  for (Part region = 0; part == whole_board && region < regions; ++region) parts.push_back(region);
  return parts;
}

inline std::string unit_name(const Board &board, Part part) {
  return part == whole_board ? board.name : board.name + "r" + std::to_string(part);
}

inline bool is_region_name(const std::string &unit) { return contains(unit, 'r'); }

// By their names: whether `unit` is `outer` itself, or one of its regions.
inline bool unit_is_within(const std::string &unit, const std::string &outer) {
  return unit == outer || unit.starts_with(outer + "r");
}

inline bool unit_names_overlap(const std::string &left, const std::string &right) {
  return unit_is_within(left, right) || unit_is_within(right, left);
}

// Gives the kernel's spelling, 0000:3b:00.1, also for that of lspci, which leaves the domain out.
std::optional<std::string> pci_address(std::string_view written);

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
