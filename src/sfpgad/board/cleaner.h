// SPDX-License-Identifier: GPL-2.0-or-later
// Cleans what jobs have left on one board, in a thread of its own between jobs and in a job's own
// thread when that job cannot wait.
//
// A part can be stuck in its driver, as a DFL port is after a failed load. Only binding the driver
// again helps, and that takes the whole board's devices away for a moment. So it is done when no
// other job has a unit of the board: by the part's next cleaning, by its own job's next load or
// reset, or by the thread. Until then the part is out of service.
#pragma once

#include <thread>

#include "sfpgad/board/prober.h"

namespace sfpga {

class Cleaner {
 public:
  // `exclusive_devices` gives the device nodes of a part that no other unit has.
  Cleaner(BoardDriver &driver, UnitStates &states, Prober &prober, BoardHealth &health,
          BoardShell &shell, HistoryWriter &history,
          std::function<DeviceNodes(Part)> exclusive_devices)
      : driver_(driver),
        states_(states),
        prober_(prober),
        health_(health),
        shell_(shell),
        history_(history),
        exclusive_devices_(std::move(exclusive_devices)) {}

  // Between these two calls, a thread cleans what jobs have left and probes every so often.
  // `await_off_channel` waits until a unit has left its last job's channel, and tells if it has.
  void start(std::function<bool(const std::string &unit)> await_off_channel);
  void stop() { thread_ = {}; }

  // Cleans a part that the job holds, and gives the board's state afterwards.
  Result<BoardState> clean(Part part, const JobRun &job);
  // Tells whether a part needs no cleaning although root may have worked on it behind our back.
  bool is_as_cleaned(Part part, const BoardState &state);
  // Tells whether a cleaning of the part may have to restore the board's shell.
  bool may_restore(Part part) const;

  // The caller of these three has the driver's turn.
  Result<BoardState> clean_now(Part part);
  // Resets a part whose design was left in it and, if asked, scrubs it.
  Result<BoardState> wipe_around_design(Part part, bool scrubs);
  Status rebind_if_stuck(Part part, InUse in_use);

 private:
  void clean_until_next_probe(const std::stop_token &stop);
  void clean_released_part(Part part);
  std::optional<JobRun> await_quiet_design(Part part);
  void mend_idle_board();
  Status give_shell();
  Result<BoardState> clean_or_restore(Part part);
  Result<BoardState> clean_or_rebind(Part part);
  std::string name_of(Part part) const { return unit_name(driver_.board(), part); }

  BoardDriver &driver_;
  UnitStates &states_;
  Prober &prober_;
  BoardHealth &health_;
  BoardShell &shell_;
  HistoryWriter &history_;
  const std::function<DeviceNodes(Part)> exclusive_devices_;

  // Only the thread uses these two.
  std::function<bool(const std::string &)> await_off_channel_;
  Clock::time_point next_mending_;
  std::jthread thread_;
};

}  // namespace sfpga
