// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/select/dropped_lists.h"

#include <map>
#include <mutex>

namespace sfpga::slurm {
namespace {

// A distribution may have taken the fix into any release, so Slurm is tried and not asked.
bool slurm_drops_lists() {
  resv_exc_t trial{};
  trial.gres_list_exc = list_create(nullptr);
  reservation_delete_resv_exc_parts(&trial);
  const bool is_dropped = trial.gres_list_exc != nullptr;
  FREE_NULL_LIST(trial.gres_list_exc);
  return is_dropped;
}

struct SeenLists {
  std::mutex mutex;
  std::map<list_t *const *, list_t *> by_place;
};

}  // namespace

// Each caller has its resv_exc_t on its stack, and nothing else points to its lists. So a list is
// dropped once another stands in its place. The last one of each place stays.
void free_dropped_lists(const JobTest &test) {
  static const bool is_needed = slurm_drops_lists();
  // For a new reservation, the list is borrowed.
  if (!is_needed || test.reserved == nullptr || test.is_for_reservation()) return;
  static auto *const seen = new SeenLists;  // It outlives slurmctld's threads.
  const std::scoped_lock lock(seen->mutex);
  for (list_t *const *place : {&test.reserved->gres_list_exc, &test.reserved->gres_list_inc}) {
    list_t *last = std::exchange(seen->by_place[place], *place);
    if (last != *place) FREE_NULL_LIST(last);
  }
}

}  // namespace sfpga::slurm
