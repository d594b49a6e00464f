// SPDX-License-Identifier: GPL-2.0-or-later
// Tells slurmctld, through the node's Extra, what is known of a job only after its end: its energy,
// and the loads that it had when Slurm took no more reports.
#pragma once

#include <map>
#include <mutex>

#include "sfpgad/extra_writer.h"

namespace sfpga {

// It is safe to call from many threads. It must follow the source of the readings.
class EndedJobs : public ExtraSource {
 public:
  // A site that sends no readings gets none of this either.
  explicit EndedJobs(bool is_on) : is_on_(is_on) {}

  bool is_on() const { return is_on_; }

  // `loads` has all of the job's loads so far. One can end after its job.
  void note_loads(const EndedJob &loads, bool has_ended);
  void note_end(const JobRun &job, const Energies &energy_mj);

  bool has_news() override;
  void add_to(ExtraUpdate &update) override;
  Clock::duration take(const Result<NodeRecord> &found) override;

 private:
  enum class Stage { running, ended, sent, taken };

  struct Entry {
    EndedJob figures;
    Stage stage = Stage::running;
    Clock::time_point changed;
  };

  Entry &entry_of(const JobRun &job);

  const bool is_on_;
  std::mutex mutex_;
  std::map<JobRun, Entry> entries_;
  std::int64_t readings_time_ = 0;
};

}  // namespace sfpga
