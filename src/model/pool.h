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

// A pool's licence is named by this prefix and the pool's name. Its count is the number of slots.
inline const std::string pool_license_prefix = "fpga_remote_";

using Properties = std::map<std::string, std::string>;

// At most so many of the catalogue's designs are tried in hardware that has refused one.
inline constexpr unsigned most_trials = 4;

struct Mount {
  std::string source;
  std::string target;
  bool is_read_only = false;

  bool operator==(const Mount &) const = default;
};

// A slot, with all that its pool and its board declare, and with each {field} filled in.
struct Slot {
  std::string name;  // This is like net0r1 if boards are shared, and else the board's name.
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
  Model model;    // This has a region for each slot, if the pool's boards are shared.
  Strings probe;  // This is a program with its arguments, or empty for the model's own probe.
  Strings nodes;  // These nodes reach the board.
  std::vector<Slot> slots;
};

// What the kernel closes to other jobs.
enum class Confinement {
  address,  // A slot's whole address is closed. Slots that share one each get their ports.
  ports,    // Only a slot's ports are closed, since its address serves other things too.
  board,    // This is like `address`, but the board itself keeps its slots apart.
  none,
};

struct Pool {
  std::string name;
  std::set<std::string> nodes;  // These nodes reach all the pool's boards.
  Strings watchers;             // These nodes, which are among them, probe the boards.
  unsigned grace_s = 60;
  std::vector<PoolBoard> boards;
  Confinement confinement = Confinement::address;
  std::string refusal;  // This says why the slots cannot be confined. Then no job gets them.

  const Model &model() const { return boards.front().model; }
  bool shares_boards() const { return region_count(model()) > 0; }
  std::vector<Slot> slots() const;
  std::size_t slot_count() const;
  // Gives null for a slot that the pool does not have.
  const PoolBoard *board_of(const std::string &slot) const;
  std::string license() const;
  // Gives the longest time that a node takes to make `count` slots ready.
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
  std::string pool;  // This is empty for a job without slots.
  std::vector<Slot> slots;
  Strings unclean;  // These slots must be cleaned first.
  Strings nodes;    // These are all the job's nodes. The first prepares the slots for them all.
  Designs designs;  // There is none, one for all slots, or one for each.
  unsigned prepare_s = 0;
  bool has_failed = false;  // The first node has reported a failure, and has stopped its work.

  bool empty() const { return slots.empty(); }
  bool is_led_by(const std::string &node) const { return !nodes.empty() && nodes[0] == node; }
  Strings names() const;
  bool operator==(const SlotGrant &) const = default;
};

}  // namespace sfpga
