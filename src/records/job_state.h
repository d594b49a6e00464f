// SPDX-License-Identifier: GPL-2.0-or-later
// What a running job's units hold now. sfpgad writes it, and each new step of the job reads it.
#pragma once

#include "model/fit.h"
#include "process/process.h"
#include "records/job_record.h"
#include "util/file.h"

namespace sfpga {

// What we loaded into one part, while we have no reason to doubt that it is still there.
struct Content {
  Part part = whole_board;
  RecordedDesign design;
  Loads loads;
  std::string read_back;  // Empty if the part cannot be read back.
};

struct HeldUnit {
  std::string name;
  std::vector<Content>
      contents;  // Oldest first. Several only for a board whose regions were loaded.

  // For a whole board that can be read back. Its owner can load it without us.
  bool is_watched = false;
  std::string when_given;  // What it read back before the job's first load.
  std::string last_seen;   // What it read back last.
  std::string
      self_loaded;  // The last id that the job put there itself, unless we have loaded since.

  // Those of one region, or of the whole unit. Several designs are named as a+b.
  RecordedDesign design(Part part = whole_board) const;
  Strings bitstreams(Part part = whole_board) const;
};

// What a task is told of one of its units.
struct PreparedUnit {
  std::string name;
  std::string address;
  Strings devices;
  std::string design;  // What it is known to hold, or empty.
  Strings bitstreams;  // The copies that were loaded.
  Strings extra_devices;
};

struct JobState {
  JobRun job;
  std::uint32_t uid = 0;
  bool may_bring_designs = false;  // Into regions.
  Channel channel = no_channel;
  std::vector<HeldUnit> units;
  unsigned stagings = 0;                  // How many designs have been copied for it.
  bool is_ready = false;                  // It is written only from then on.
  std::vector<RecordedDesign> on_record;  // What slurmctld last heard of each unit.
  LoadTally later;
  LoadTally later_on_record;
  ProcessIdentity extern_step;
  std::string cgroup;  // The job's, with a slash at its end; or empty.
  Network network;
  std::string spec_on_record;  // What slurmctld last heard of its links.
  std::uint64_t rewiring = 0;  // The highest token of any that has begun.

  std::vector<RecordedDesign> designs() const;
};

inline Path job_states_dir(const Path &agent_dir) { return agent_dir / "jobs"; }
inline Path job_state_file(const Path &agent_dir, std::uint32_t job_id) {
  return job_states_dir(agent_dir) / std::to_string(job_id);
}

Result<JobState> read_job_state(const Path &agent_dir, std::uint32_t job_id);
Status write_job_state(const Path &agent_dir, const JobState &state);

}  // namespace sfpga
