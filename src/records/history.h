// SPDX-License-Identifier: GPL-2.0-or-later
// What has happened to each of a node's boards, in files that its sfpgad writes. Each line is one
// JSON object. slurm-fpga-formats(5) specifies them.
//
// A board has one file for each Topic, so that no number of jobs pushes its faults out. Only root
// can read that of the jobs. Others learn of jobs from Slurm, which knows what they may see.
#pragma once

#include "records/node_extra.h"
#include "util/file.h"

namespace sfpga {

namespace unit_event {
inline const std::string start = "start";
inline const std::string load = "load";
inline const std::string reuse = "reuse";
inline const std::string end = "end";
inline const std::string clean = "clean";
inline const std::string shell = "shell";
inline const std::string fault = "fault";
inline const std::string recover = "recover";  // The unit's last fault is over.
inline const std::string drain = "drain";
inline const std::string resume = "resume";
}  // namespace unit_event

struct UnitEvent {
  std::int64_t time_ms = 0;
  std::string unit;
  std::string event;
  std::string detail = {};
  std::uint32_t job = 0;
  std::string user = {};  // This is the job's user, or who has given an order.
  std::string design = {};

  bool operator==(const UnitEvent &) const = default;
};

// Gives the detail of a load, which `step` has asked for unless that is empty.
inline std::string load_detail(const std::string &step) {
  return step.empty() ? "" : "for step " + step;
}

using UnitEvents = std::vector<UnitEvent>;

enum class Topic { jobs, cleanings, service };

UnitEvents events_of(const DrainOrder &order);

// Adds the orders for the board that its node has yet to write down, and puts all in order of time.
UnitEvents with_orders(UnitEvents events, const NodeExtra &extra, const std::string &board);

// `folder` is the node's. Two files of 1 MiB take turns. Writers must take turns too.
Status add_to_history(const Path &folder, const UnitEvent &event);

// Gives the events of the board and its regions, the oldest first. It skips a damaged line.
Result<UnitEvents> read_history(const Path &folder, const std::string &board, Topic topic);

}  // namespace sfpga
