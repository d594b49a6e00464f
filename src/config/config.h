// SPDX-License-Identifier: GPL-2.0-or-later
// The contents of fpga.yaml, its parser, and look-ups that fail with a hint.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/design.h"
#include "model/layout.h"
#include "model/network.h"
#include "model/pool.h"
#include "util/file.h"
#include "util/result.h"
#include "util/text.h"

namespace sfpga {

struct Applicant {
  Strings partitions;   // The job may start in any of them.
  std::string account;  // This is empty unless Slurm vouches for it.
  std::function<bool(const std::string &)> is_in_group;
};

// The jobs to which something is allowed. One match is enough.
struct Audience {
  bool is_everyone = false;
  Strings partitions;
  Strings accounts;
  Strings groups;

  bool admits(const Applicant &applicant) const;
};

// What a partition gives to the jobs that ask for no FPGA.
struct DefaultRequest {
  std::string type;
  std::uint64_t count = 0;  // 0 stands for all that a node has.

  bool operator==(const DefaultRequest &) const = default;
};

using DefaultRequests = std::map<std::string, DefaultRequest>;  // The key is a partition.

inline const std::string config_file_name = "fpga.yaml";

// Nodes that have the same boards.
struct NodeGroup {
  std::string host_list;
  Strings nodes;
  Layout layout;
};

// What a board's owner may have run as root.
struct SiteAction {
  Strings program;  // This includes the arguments, which may have {fields}.
  std::string description;
  Strings models;     // An empty list stands for all.
  Strings arguments;  // The user gives exactly one of these, or none if there are none.
  unsigned timeout_s = 300;
};

using SiteActions = std::map<std::string, SiteAction>;

struct Config {
  std::string default_type = board_type;
  Audience user_designs_on_regions;
  DefaultRequests default_requests;
  bool exclusive_takes_boards = false;
  SiteActions actions;
  FabricSettings fabric;
  std::string snapshot_dir = "~/.cache/slurm-fpga";  // This has ~ or %u, or is empty for none.
  unsigned snapshot_days = 7;
  Path run_dir = "/run/slurm-fpga";
  Path state_dir = "/var/lib/slurm-fpga";
  unsigned store_mib = 16384;        // One node's copies of designs take no more.
  unsigned metrics_interval_s = 60;  // With 0, no readings are published.
  HostDirs host;
  bool hide_devices = true;
  Path history_dir;
  Path catalog_dir;
  Strings site_formats;   // These are the extensions that any model declares.
  ListedDesigns catalog;  // These are only the designs that fpga.yaml itself lists.
  std::vector<NodeGroup> groups;
  std::unordered_map<std::string, std::size_t> group_of_node;
  // The FPGAs of these nodes are ordinary GRES from gres.conf, left to Slurm. None is in a group.
  std::set<std::string> plain_nodes;
  Pools pools;

  bool is_plain(const std::string &node) const { return plain_nodes.contains(node); }

  // Gives null for a node without boards.
  const Layout *layout_of(const std::string &node) const;
  bool reaches_a_pool(const std::string &node) const;
  // Tells whether the node runs sfpgad.
  bool has_agent(const std::string &node) const {
    return layout_of(node) != nullptr || reaches_a_pool(node);
  }
  // Gives every GRES type that some node has, `board` and `tenant` first.
  Strings types() const;
  // Gives the reasons why some models' boards are offered to no job.
  Strings withheld() const;
  bool is_region_type(std::string_view type) const;
  // Tells whether a board that is offered to no job would have this type.
  bool is_withheld_type(const std::string &type) const;
};

// Gives the number of regions, or nothing unless the node has a board of that name.
std::optional<unsigned> regions_of_board(const Config &config, const std::string &node,
                                         const std::string &unit);

// Gives a hint in the form of did_you_mean(). `types` are those that exist.
std::string hint_at_type(const Config &config, const std::string &typed, const Strings &types);
// These two fail with the nearest name.
Failure no_boards_on(const Config &config, const std::string &node);
Result<const Unit *> unit_of(const Config &config, const std::string &node,
                             const std::string &unit);

// Expands a Slurm host list such as n[01-16]. The syntax is Slurm's, so the caller supplies it.
using HostListExpander = std::function<Result<Strings>(const std::string &)>;

Result<Config> parse_config(const Path &file, const std::string &text,
                            const HostListExpander &expand);

}  // namespace sfpga
