// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/lost_steps.h"

#include <fcntl.h>
#include <sys/file.h>

#include "slurm/api/job_rpc.h"
#include "slurm/guard.h"
#include "slurm/readiness.h"
#include "util/clock.h"

namespace sfpga::slurm {
namespace {

using namespace std::chrono_literals;

bool is_unlocked(const Path &mark) {
  const auto file = open_file(mark, O_RDONLY);
  return file && flock(file->get(), LOCK_EX | LOCK_NB) == 0;
}

}  // namespace

Status mark_batch_step(std::uint32_t job_id) {
  static auto *const mark = new FileDescriptor;  // It outlives the daemon's threads.
  *mark = TRY(open_file(batch_mark(job_id), O_RDWR | O_CREAT, 0600));
  if (TEMP_FAILURE_RETRY(flock(mark->get(), LOCK_SH)) != 0)
    return fail_errno("cannot lock {}", batch_mark(job_id).native());
  return {};
}

// A batch step lives until slurmctld has taken its end, and the job's own end follows at once.
void watch_over_batch_step(const JobRun &job, const std::string &node, const Path &mark,
                           const std::stop_token &stop) {
  for (bool was_gone = false; pause_for(10s, stop);) {
    const bool is_gone = is_unlocked(mark);
    if (std::exchange(was_gone, is_gone) && is_gone)
      guarded([&] { static_cast<void>(report_event(job, node, node_event::script_gone)); });
  }
}

// It gives up well before UnkillableStepTimeout, at which Slurm would drain the node.
void report_lost_extern_step(int readiness_file, const std::string &node) {
  static bool was_settled = false;  // Or each of the step's tasks would read and wait in its turn.
  if (was_settled) return;
  const auto [readiness, is_settled] = readiness_so_far(readiness_file);
  was_settled = is_settled;
  if (!is_settled || !readiness || readiness->unprepared.id == 0) return;
  const JobRun &run = readiness->unprepared;
  const auto give_up = Clock::now() + 30s;
  do {
    const auto job = view_job(run.id);
    if (!job) continue;
    if (!job->is_running || (!job->record.error.empty() && !job->record.is_requeued)) return;
    if (job->record.error.empty())
      static_cast<void>(report_to_controller(lost_extern_step(run, node)));
  } while (pause_for(500ms, {}) && Clock::now() < give_up);
}

}  // namespace sfpga::slurm
