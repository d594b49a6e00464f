// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/task_notes.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bitset>
#include <ctime>

namespace sfpga::slurm {

struct TaskNotes::Cell {
  sem_t is_told;
  std::bitset<Layout::most_offers> bits;
  std::size_t exits;  // The first cell counts for all tasks. slurmstepd counts one at a time.
};

Result<TaskNotes> TaskNotes::create(std::size_t task_count) {
  void *memory = mmap(nullptr, task_count * sizeof(Cell), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot share memory with the tasks");
  auto *cells = static_cast<Cell *>(memory);
  for (std::size_t task = 0; task < task_count; ++task) sem_init(&cells[task].is_told, 1, 0);
  return TaskNotes(cells, task_count);
}

void TaskNotes::tell_bits(std::size_t task, const Bits &bits) const {
  if (task >= count_) return;
  for (const std::size_t bit : bits) cells_[task].bits.set(bit);
  sem_post(&cells_[task].is_told);
}

bool TaskNotes::count_exit() const { return ++cells_[0].exits == count_; }

std::optional<Bits> TaskNotes::await_bits(std::size_t task) const {
  const timespec give_up{time(nullptr) + 60, 0};
  if (task >= count_ || TEMP_FAILURE_RETRY(sem_timedwait(&cells_[task].is_told, &give_up)) != 0)
    return std::nullopt;
  Bits bits;
  for (std::size_t bit = 0; bit < Layout::most_offers; ++bit) {
    if (cells_[task].bits.test(bit)) bits.push_back(bit);
  }
  return bits;
}

}  // namespace sfpga::slurm
