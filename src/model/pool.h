// SPDX-License-Identifier: GPL-2.0-or-later
// Network-attached boards. They belong to no node, and are given out in slots.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/board.h"
#include "model/design.h"

namespace sfpga {

// A pool has a licence of this name and its own, with one for each slot.
inline const std::string pool_license_prefix = "fpga_remote_";

using Properties = std::map<std::string, std::string>;

// How many of the catalogue's designs are tried in hardware that has refused one.
inline constexpr unsigned most_trials = 4;

struct Mount {
  std::string source;
  std::string target;
  bool is_read_only = false;

  bool operator==(const Mount &) const = default;
};

// With all that the pool and the board declare, and every field filled in.
struct Slot {
  std::string name;  // As a unit's: net0r1 in a pool of shared boards, and else the board's own.
  std::string board;
  unsigned number = 0;
  Properties properties = {};
  Strings devices = {};
  std::vector<Mount> mounts = {};
  bool is_confined = false;   // Its address is closed to all but its job.
  bool owns_address = false;  // Its job may use all the ports there.
  std::vector<std::uint16_t> ports = {};

  Part part() const { return name == board ? whole_board : static_cast<Part>(number); }
  std::string address() const {
    return properties.contains("address") ? properties.at("address") : board;
  }
  bool operator==(const Slot &) const = default;
};

struct PoolBoard {
  std::string name;
  Model model;    // With a region for each slot, if the pool's boards are shared.
  Strings probe;  // A program with its arguments, or empty for the model's own.
  Strings nodes;  // Those that reach it.
  std::vector<Slot> slots;
};

// What the kernel closes to other jobs.
enum class Confinement {
  address,  // A slot's whole address. Slots that share one each get their ports.
  ports,    // Only its ports, at an address that serves other things too.
  board,    // As `address`, but the board itself keeps its slots apart.
  none,
};

struct Pool {
  std::string name;
  std::set<std::string> nodes;  // Those that reach all its boards.
  Strings watchers;             // Those of them that probe the boards.
  unsigned grace_s = 60;
  std::vector<PoolBoard> boards;
  Confinement confinement = Confinement::address;
  std::string refusal;  // Why its slots cannot be confined, and so are given to no job.

  const Model &model() const { return boards.front().model; }
  bool shares_boards() const { return region_count(model()) > 0; }
  std::vector<Slot> slots() const;
  std::size_t slot_count() const;
  // Null for a slot that it does not have.
  const PoolBoard *board_of(const std::string &slot) const;
  std::string license() const;
  // The longest that a node takes to make so many slots ready.
  unsigned prepare_s(std::size_t count) const;
};

using Pools = std::map<std::string, Pool>;

// The value of --fpga-remote.
struct SlotRequest {
  std::string pool;
  std::size_t count = 1;

  std::string text() const { return pool + ":" + std::to_string(count); }
};

// What slurmctld gave a job of a pool.
struct SlotGrant {
  std::string pool;  // Empty for a job without slots.
  std::vector<Slot> slots;
  Strings unclean;  // Those that must be cleaned first.
  Strings nodes;    // All the job's. The first prepares the slots for them all.
  Designs designs;  // None, one for all slots, or one for each.
  unsigned prepare_s = 0;
  bool has_failed = false;  // That node has said so, and works on them no more.

  bool empty() const { return slots.empty(); }
  bool is_led_by(const std::string &node) const { return !nodes.empty() && nodes[0] == node; }
  Strings names() const;
  bool operator==(const SlotGrant &) const = default;
};

}  // namespace sfpga
