// SPDX-License-Identifier: GPL-2.0-or-later
// One call of select_p_job_test, and the nodes of ours that it may choose.
#pragma once

#include <memory>

#include "sched/shells.h"
#include "slurm/slurmctld/gres/node_gres.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

struct JobTest {
  using Hook = int (*)(job_record_t *, bitstr_t *, std::uint32_t, std::uint32_t, std::uint32_t,
                       std::uint16_t, list_t *, list_t **, resv_exc_t *, will_run_data_t *);

  Hook cons_tres;
  job_record_t &job;
  bitstr_t *nodes;  // It has the nodes on offer, and after a success those chosen.
  std::uint32_t min_nodes;
  std::uint32_t max_nodes;
  std::uint32_t req_nodes;
  std::uint16_t mode;
  list_t *preemptable;
  list_t **preempted;
  resv_exc_t *reserved;
  will_run_data_t *window;

  int forward() const {
    return cons_tres(&job, nodes, min_nodes, max_nodes, req_nodes, mode, preemptable, preempted,
                     reserved, window);
  }

  bool is_for_now() const { return mode == SELECT_MODE_RUN_NOW; }
  // Tells whether the test asks if the job could ever run, on idle nodes.
  bool is_for_ever() const { return mode == SELECT_MODE_TEST_ONLY; }
  bool is_for_backfill() const {
    return mode == SELECT_MODE_WILL_RUN && (job.bit_flags & BACKFILL_TEST) != 0;
  }
  // Slurm finds the resources of a new reservation by testing a job without an id.
  bool is_for_reservation() const { return job.job_id == 0; }
  // sched/builtin makes its estimates under the read lock of the nodes.
  bool may_write_nodes() const { return is_for_now() || is_for_backfill() || is_for_reservation(); }
  bool may_preempt() const { return preemptable != nullptr && list_count(preemptable) > 0; }
};

struct Candidate {
  node_record_t *node;
  const Layout *layout;
  Bits closed = {};         // The job must not have what overlaps these, even when that is free.
  Bits out = {};            // These of `closed` are out of service.
  BoardShells shells = {};  // They are filled in only if the job minds them.

  Preference preferring(Preference how) const {
    if (!shells.empty()) how.merely_closed = without(without(closed, out), gres().allocated());
    return how;
  }
  auto index() const { return static_cast<std::size_t>(node->index); }
  NodeGres gres() const { return NodeGres::of(*node).value(); }
};

using Candidates = std::vector<Candidate>;

struct BitmapDeleter {
  void operator()(bitstr_t *bitmap) const { FREE_NULL_BITMAP(bitmap); }
};
using Bitmap = std::unique_ptr<bitstr_t, BitmapDeleter>;

}  // namespace sfpga::slurm
