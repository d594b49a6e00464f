// SPDX-License-Identifier: GPL-2.0-or-later
// One of the node's own boards: the parts that look after it, and what is done to it for a job.
//
// Locks are taken in this order, and never the other way round: the driver's turn, the node's
// inventory, the prober, the units' states, the device files, and last the node's device filter or
// the health and then the metrics.
#pragma once

#include "sfpgad/board/cleaner.h"

namespace sfpga {

class LocalBoard {
 public:
  // A board needs this much of its node.
  struct Node {
    Path state_dir;  // It has the folders `ledger`, `faults` and `shells`.
    DeviceAccess &access;
    HistoryWriter &history;
    std::size_t index;
    std::function<void()> publish_inventory;
    std::function<DeviceNodes(Part)> exclusive_devices;
  };

  LocalBoard(BoardContext context, const Node &node);

  const Board &board() const { return driver_.board(); }
  BoardDriver &driver() { return driver_; }
  BoardMetrics &metrics() { return metrics_; }
  const BoardShell &shell() const { return shell_; }
  BoardHealth &health() { return health_; }
  DeviceFiles &files() { return files_; }
  UnitStates &states() { return states_; }
  Prober &prober() { return prober_; }
  Cleaner &cleaner() { return cleaner_; }

  // The rest are for a part that the job holds. A state that they give is the board's afterwards.

  // Gives the board that shell, and cleans all of it, unless it has the shell already.
  Result<std::optional<ShellSwitch>> switch_shell(Part part, const JobRun &job,
                                                  const std::string &shell);

  // Spares the part its blanking if its design may stay for this job, or `design` is loaded over
  // it. Call it before make_ready(), which cleans the part as usual wherever this has given up.
  std::optional<BoardState> take_over_design(Part part, const Owner &owner, const Design &design);
  // Tells whether the part still has that design, so that these loads would change nothing.
  bool has_design(Part part, const JobRun &job, const Loads &loads);
  // Notes the design after the loads at a job's start, done or skipped. A later load forgets it.
  void keep_design(Part part, const Owner &owner, const Design &design, const Loads &loads,
                   const BoardState &state);

  // Cleans the part unless it is as its last cleaning left it, and opens it to the job. A `state`
  // that take_over_design() has just given spares a probe.
  Result<BoardState> make_ready(Part part, const JobRun &job, std::optional<BoardState> state = {});
  // If the part is not sound after a failed load, a cleaning tells whether the design was the
  // cause. This fails if it was not.
  Status check_after_failure(Part part, const JobRun &job);
  Result<BoardState> load(Part part, const JobRun &job, const Loads &loads,
                          const std::string &label);
  Result<BoardState> reset(Part part, const JobRun &job);
  // Runs a site's action on the whole board. `fields` are added to the board's own.
  Result<BoardState> run(const SiteAction &action, const JobRun &job, Fields fields,
                         std::string &output);

 private:
  // Gives what an owner must not change, on a board that is not switched between shells anyway.
  Strings shell_to_restore(const BoardState &state) const;

  BoardMetrics metrics_;
  BoardShell shell_;
  BoardDriver driver_;
  BoardHealth health_;
  DeviceFiles files_;
  UnitStates states_;
  Prober prober_;
  Cleaner cleaner_;
};

}  // namespace sfpga
