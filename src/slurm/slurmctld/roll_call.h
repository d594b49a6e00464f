// SPDX-License-Identifier: GPL-2.0-or-later
// A slurmctld that is killed forgets the jobs that it has started in its last seconds. They go on
// with their channels and slots until their nodes register, and Slurm ends them. So after such an
// end, no job gets a channel until the nodes have been called.
//
// A forgotten job may be cancelled before its node has answered. Slurm overlooks its steps for
// MessageTimeout, and then gives them KillWait. So in that case the nodes are called a second time.
#pragma once

#include <atomic>
#include <set>
#include <string>
#include <utility>

#include "util/clock.h"

namespace sfpga::slurm {

class RollCall {
 public:
  // A file in StateSaveLocation tells the next slurmctld that this one has not stopped in order.
  void note_start();
  void note_stop() const;

  bool is_on() const { return phase_ != Phase::over; }
  // Gives true as it ends. The caller holds slurmctld's job and node write locks.
  bool advance();
  // Gives the nodes that have answered the last call.
  std::set<std::string> take_answered() { return std::exchange(answered_, {}); }

 private:
  enum class Phase { due, first_call, awaiting_second_call, second_call, ending_jobs, over };

  void write_mark() const;
  void call_nodes();
  bool have_all_answered();
  void enter(Phase phase, unsigned seconds);

  std::atomic<Phase> phase_ = Phase::over;
  time_t began_ = 0;
  Clock::time_point phase_end_;
  std::set<std::string> silent_;  // These nodes have yet to answer, or have missed the first call.
  std::set<std::string> answered_;
};

}  // namespace sfpga::slurm
