// SPDX-License-Identifier: GPL-2.0-or-later
// What a step's tasks and its slurmstepd tell each other, in memory that they share from the fork.
//
// Slurm decides which units a task gets under --tres-bind only in slurmstepd, after the fork. But
// the task must know while it is still root, to hide the others.
#pragma once

#include <cstddef>
#include <optional>

#include "model/layout.h"
#include "util/result.h"

namespace sfpga::slurm {

// The memory lasts as long as the processes do.
class TaskNotes {
 public:
  static Result<TaskNotes> create(std::size_t task_count);

  // slurmstepd calls these two. The second gives true for the last task.
  void tell_bits(std::size_t task, const Bits &bits) const;
  bool count_exit() const;

  // The task calls this. It gives nothing if slurmstepd does not tell in time.
  std::optional<Bits> await_bits(std::size_t task) const;

  // The first task loads the step's designs for all. A task's exit ends the wait for that too.
  void tell_loaded(const Status &loaded) const;
  Status await_loaded() const;

 private:
  struct Cell;

  TaskNotes(Cell *cells, std::size_t count) : cells_(cells), count_(count) {}

  Cell *cells_;
  std::size_t count_;
};

}  // namespace sfpga::slurm
