// SPDX-License-Identifier: GPL-2.0-or-later
// Probes one board, and tells its device nodes, its health and its units' states what it has found.
#pragma once

#include <functional>
#include <mutex>

#include "sfpgad/board/unit_states.h"
#include "sfpgad/hardware/board_driver.h"

namespace sfpga {

// The prober is safe to call from many threads, and never waits for the driver's turn.
class Prober {
 public:
  // `publish` has the node publish a new inventory.
  Prober(BoardDriver &driver, DeviceFiles &files, UnitStates &states, BoardHealth &health,
         BoardShell &shell, std::function<void()> publish)
      : driver_(driver),
        files_(files),
        states_(states),
        health_(health),
        shell_(shell),
        publish_(std::move(publish)) {}

  // Probes for the node's inventory, which the caller then publishes.
  Result<BoardState> probe(RiskyReads reads = RiskyReads::never);
  // Probes, and has a new inventory published if the devices have changed.
  Result<BoardState> observe(RiskyReads reads = RiskyReads::never);
  // Reads the board back after some work, which can have changed its devices even if it failed.
  Result<BoardState> observe_after(const std::string &what, const Status &done);
  // Looks only for the cables, which come and go without a job.
  void observe_extra_devices();
  // Observes the board, and has the idle parts cleaned of which its driver complains.
  void look_for_faults();

 private:
  void find_extra_devices();
  bool is_being_reset();
  bool may_be_away();

  BoardDriver &driver_;
  DeviceFiles &files_;
  UnitStates &states_;
  BoardHealth &health_;
  BoardShell &shell_;
  const std::function<void()> publish_;

  std::mutex mutex_;  // It keeps an older probe from overwriting a newer one.
  Strings last_shell_;
};

}  // namespace sfpga
