// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/task_notes.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bitset>
#include <ctime>

namespace sfpga::slurm {

struct TaskNotes::Cell {
  sem_t is_told;
  std::bitset<Layout::most_offers> bits;
  std::size_t exits;  // The first cell counts for all tasks. slurmstepd counts one at a time.
  // These too are used only in the first cell.
  sem_t has_loaded;
  bool is_loaded;
  std::array<char, 1024> error;
};

Result<TaskNotes> TaskNotes::create(std::size_t task_count) {
  void *memory = mmap(nullptr, task_count * sizeof(Cell), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot share memory with the tasks");
  auto *cells = static_cast<Cell *>(memory);
  for (std::size_t task = 0; task < task_count; ++task) sem_init(&cells[task].is_told, 1, 0);
  sem_init(&cells[0].has_loaded, 1, 0);
  return TaskNotes(cells, task_count);
}

void TaskNotes::tell_bits(std::size_t task, const Bits &bits) const {
  if (task >= count_) return;
  for (const std::size_t bit : bits) cells_[task].bits.set(bit);
  sem_post(&cells_[task].is_told);
}

bool TaskNotes::count_exit() const {
  sem_post(&cells_[0].has_loaded);
  return ++cells_[0].exits == count_;
}

void TaskNotes::tell_loaded(const Status &loaded) const {
  error_of(loaded).copy(cells_[0].error.data(), cells_[0].error.size() - 1);
  cells_[0].is_loaded = loaded.has_value();
  sem_post(&cells_[0].has_loaded);
}

Status TaskNotes::await_loaded() const {
  Cell &first = cells_[0];
  TEMP_FAILURE_RETRY(sem_wait(&first.has_loaded));
  sem_post(&first.has_loaded);
  if (first.is_loaded) return {};
  return fail("{}", first.error[0] != 0 ? first.error.data() : "the step's load broke off");
}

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
