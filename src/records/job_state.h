// SPDX-License-Identifier: GPL-2.0-or-later
// What is loaded in a running job's units. sfpgad writes it, and each new step of the job reads it.
#pragma once

#include "model/fit.h"
#include "model/inventory.h"
#include "process/process.h"
#include "records/job_record.h"
#include "util/file.h"

namespace sfpga {

// What we loaded into one part, while we have no reason to doubt that it is still there.
struct Content {
  Part part = whole_board;
  RecordedDesign design;
  Loads loads;
  std::string read_back;  // This is empty if the part cannot be read back.
};

struct HeldUnit {
  std::string name;
  std::vector<Content> contents;  // The oldest is first. Only a board can have several.

  // A whole board that can be read back is watched, since its owner can load it without us.
  bool is_watched = false;
  std::string when_given;   // The board read this back before the job's first load.
  std::string last_seen;    // The board read this back last.
  std::string self_loaded;  // The job itself loaded this id last. A load of ours clears it.

  // These two describe one region, or the whole unit. Several designs are named as a+b.
  RecordedDesign design(Part part = whole_board) const;
  Strings bitstreams(Part part = whole_board) const;
};

// What a task is told of one of its units.
struct PreparedUnit {
  std::string name;
  std::string address;
  Strings devices;
  std::string design;  // This is empty unless the unit's design is known.
  Strings bitstreams;  // These are the copies that were loaded.
  Strings extra_devices;
  JtagAccess jtag = {};
};

struct JobState {
  JobRun job;
  std::uint32_t uid = 0;
  bool may_bring_designs = false;  // The job may load its user's own designs into regions.
  Channel channel = no_channel;
  std::vector<HeldUnit> units;
  unsigned stagings = 0;                  // So many designs have been copied for the job.
  bool is_ready = false;                  // The file is written only once this is set.
  std::vector<RecordedDesign> on_record;  // slurmctld last heard this of each unit.
  LoadTally later;
  LoadTally later_on_record;
  Strings being_loaded;  // A step's designs are going into these units.
  ProcessIdentity extern_step;
  std::string cgroup;  // This is the job's cgroup, with a slash at its end, or empty.
  Network network;
  std::string spec_on_record;  // slurmctld last heard this of the job's links.
  std::uint64_t rewiring = 0;  // This is the highest token of any rewiring that has begun.

  std::vector<RecordedDesign> designs() const;
};

inline Path job_states_dir(const Path &agent_dir) { return agent_dir / "jobs"; }
inline Path job_state_file(const Path &agent_dir, std::uint32_t job_id) {
  return job_states_dir(agent_dir) / std::to_string(job_id);
}

Result<JobState> read_job_state(const Path &agent_dir, std::uint32_t job_id);
Status write_job_state(const Path &agent_dir, const JobState &state);

}  // namespace sfpga
