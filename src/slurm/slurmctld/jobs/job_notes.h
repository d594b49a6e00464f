// SPDX-License-Identifier: GPL-2.0-or-later
// What a job's client has sent, and slurmctld's notes beside that. Both are in the job's SPANK
// environment, which Slurm saves and no update reaches.
//
// Slurm may still refuse an update after job_submit/fpga has passed it, so nothing is written then.
// A submission gets its notes once it has passed every check, and a job only by set_note(), for
// something that has happened to it.
#pragma once

#include <optional>
#include <string>

#include "model/design.h"
#include "sched/request.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

struct JobNotes {
  using Note = std::optional<std::string>;

  // The client sends these. slurm/client/options.h describes them.
  Note designs;
  Note links;
  Note reload;
  Note remote;
  Note remote_designs;
  Note allocator;
  Note no_gres;
  Note on_terminal;

  // Only slurmctld writes these.
  Note awaited_type;  // The job waited for this type, and runs without one.
  Note own_gres;      // It keeps the job's --gres while the job has all that --exclusive brought.
  Note faults_met;    // It counts the job's requeues for faults.
  Note refused_by;    // This hardware has refused the job's design. See refusals.h.
  Note failed_on;     // This node could serve the job no slots.
  // Release 0.1 wrote these two. See migration.cc.
  Note asked_types;
  Note own_excludes;

  static JobNotes of(const job_record_t &job);
  // Leaves out whatever a client has sent in the place of slurmctld's own notes.
  static JobNotes of(const job_desc_msg_t &submission);
  void write_to(job_desc_msg_t &submission) const;

  // Gives nothing without a request, and for a text that job_submit/fpga would have refused.
  std::optional<SlotRequest> slot_request() const;
};

// Copies only one note, since the scheduler asks often and a job's designs can be long.
JobNotes::Note note_of(const job_record_t &job, JobNotes::Note JobNotes::*note);
void set_note(job_record_t &job, JobNotes::Note JobNotes::*note, const JobNotes::Note &value);

Result<Designs> designs_in(const JobNotes::Note &note);

// Gives the task that an array's record starts or will start next, and "" for any other job.
std::string next_task_of(const job_record_t &job);
Result<Designs> next_designs_of(const job_record_t &job, const JobNotes::Note &note);

// Drops the other tasks' designs, of which Slurm has given each task of an array a copy.
void keep_only_own_designs(job_record_t &job);

inline std::optional<SlotRequest> slot_request_of(const job_record_t &job) {
  JobNotes notes;
  notes.remote = note_of(job, &JobNotes::remote);
  return notes.slot_request();
}

inline bool is_salloc_job(const job_record_t &job) {
  return job.batch_flag == 0 && note_of(job, &JobNotes::allocator);
}

// These two are for any variable of a SPANK environment. Setting one to nothing removes it.
std::optional<std::string> spank_variable(char **environment, std::uint32_t size,
                                          const std::string &name);
void set_spank_variable(char **&environment, std::uint32_t &size, const std::string &name,
                        const std::optional<std::string> &value);

}  // namespace sfpga::slurm
