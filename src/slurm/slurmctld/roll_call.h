// SPDX-License-Identifier: GPL-2.0-or-later
// A slurmctld that is killed forgets the jobs that it has started in its last seconds. They go on
// with their channels and slots until their nodes register, and Slurm ends them. So after such an
// end, no job gets a channel until the nodes have been called.
//
// They are called twice. Slurm overlooks the steps of a job that has ended within MessageTimeout,
// and a forgotten job may have been cancelled just before the first call.
#pragma once

#include <atomic>
#include <set>
#include <string>

#include "util/clock.h"

namespace sfpga::slurm {

class RollCall {
 public:
  // A file in StateSaveLocation tells the next slurmctld that this one has not stopped in order.
  void note_start();
  void note_stop() const;

  bool is_on() const { return calls_left_ > 0; }
  // Gives true as it ends. The caller holds slurmctld's node write lock.
  bool advance();

 private:
  void call_nodes();

  std::atomic<unsigned> calls_left_ = 0;
  enum class Phase { due, calling, pausing } phase_ = Phase::due;
  Clock::time_point phase_end_;
  std::set<std::string> silent_;  // These nodes have yet to answer, or have missed the first call.
};

}  // namespace sfpga::slurm
