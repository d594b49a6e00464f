// SPDX-License-Identifier: GPL-2.0-or-later
// Converts the jobs that a slurmctld of release 0.1 has saved.
//
// That release kept a job from nodes by adding to its --exclude, and from units by narrowing its
// type. The user's own list and type are in two notes.
#include "slurm/slurmctld/state.h"

namespace sfpga::slurm {
namespace {

void set_excluded_nodes(job_details_t &details, std::string list) {
  FREE_NULL_BITMAP(details.exc_node_bitmap);
  xfree(details.exc_nodes);
  if (list.empty()) return;
  node_name2bitmap(list.data(), true, &details.exc_node_bitmap, nullptr);
  details.exc_nodes = bitmap2node_name(details.exc_node_bitmap);
}

// The note is a list of AWAITED=ASKED.
std::string asked_type(const std::string &note, const std::string &awaited) {
  std::string asked = awaited;
  for (const std::string &pair : split(note)) {
    if (pair.starts_with(awaited + "=")) asked = pair.substr(awaited.size() + 1);
  }
  return asked;
}

void widen_type(job_record_t &job, const std::string &note) {
  auto gres = JobGres::of(job);
  const std::vector<GresItem> items = fpga_items(job);
  if (!gres || items.size() != 1) return;
  const std::string awaited = note_of(job, &JobNotes::awaited_type).value_or(items[0].type);
  const std::string asked = asked_type(note, awaited);
  if (is_under_way(job)) return set_note(job, &JobNotes::awaited_type, asked);
  set_note(job, &JobNotes::awaited_type, std::nullopt);
  gres->await_type(asked);
}

}  // namespace

void undo_steering(job_record_t &job) {
  const JobNotes notes = JobNotes::of(job);
  if (!notes.own_excludes && !notes.asked_types) return;
  if (notes.own_excludes && job.details != nullptr)
    set_excluded_nodes(*job.details, *notes.own_excludes);
  if (notes.asked_types) widen_type(job, *notes.asked_types);
  set_note(job, &JobNotes::own_excludes, std::nullopt);
  set_note(job, &JobNotes::asked_types, std::nullopt);
  last_job_update = time(nullptr);
}

}  // namespace sfpga::slurm
