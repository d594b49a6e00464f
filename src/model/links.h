// SPDX-License-Identifier: GPL-2.0-or-later
// How the ports of a job's units are wired: the language of --fpga-links.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "util/result.h"
#include "util/text.h"

namespace sfpga {

inline constexpr unsigned most_ports = 64;  // One unit has no more.
inline constexpr std::size_t most_links = 4096;

// This spec connects nothing. An empty one puts every port on the channel's shared network.
inline const std::string no_links = "none";

// A port, counted within the job: its node, its unit there, and that unit's port.
struct Port {
  std::size_t node = 0;
  std::size_t unit = 0;
  unsigned number = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): the 0 that the compiler compares with is no pointer.
  auto operator<=>(const Port &) const = default;
};

struct Link {
  Port from;
  std::optional<Port> to;  // This is empty for the shared network, and `from` itself for a loop.

  bool operator==(const Link &) const = default;
};

using Links = std::vector<Link>;

// Spells the port as it is typed: n00:acl0:ch0.
std::string relative_name(const Port &port);

// Checks the spelling alone, and gives the items with commas between.
Result<std::string> normalised_links(std::string_view spec);

struct JobShape {
  std::size_t nodes = 0;
  std::size_t units = 0;  // Each node has so many.
  unsigned ports = 1;     // Every unit has so many. Some topologies use more if there are more.
};

struct Drawing {
  Links links;
  bool shares_the_rest = false;  // The ports in no link are on the shared network.

  // Gives how many ports each unit needs for these links.
  unsigned ports_needed() const;
};

// Fails if the job has too few nodes or units, or a port is in two links. It may use more ports
// than `shape` has.
Result<Drawing> draw_links(std::string_view spec, const JobShape &shape);

inline const std::string topology_names =
    "pair, ring, clique, torus:XxY, ringO, ringN, ringZ and torus2 to torus6";

// Gives the topology whose name is nearest, with the size that was typed, or "" if none is near.
std::string nearest_topology(std::string_view typed);

// These take a name in lower case.
bool is_topology(std::string_view name);
Result<Links> draw_topology(std::string_view name, const JobShape &shape);

}  // namespace sfpga
