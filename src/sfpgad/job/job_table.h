// SPDX-License-Identifier: GPL-2.0-or-later
// Which jobs hold units on this node, and the files that are kept for them.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>

#include "records/job_state.h"
#include "sfpgad/channel/node_channels.h"
#include "sfpgad/hardware/store.h"
#include "sfpgad/job/ended_jobs.h"

namespace sfpga {

// The table is safe to call from many threads.
class JobTable {
 public:
  JobTable(NodeBoards &boards, NodeChannels &channels, EndedJobs &ended, Path agent_dir,
           StoreSettings store)
      : boards_(boards),
        channels_(channels),
        ended_(ended),
        agent_dir_(std::move(agent_dir)),
        store_(std::move(store)) {}

  const Store &store() const { return store_; }

  // Gives running jobs the claims that a ledger has lost, and takes back those of ended ones.
  void start();
  // Takes back the units of jobs whose epilog has not come.
  void release_ended_jobs();

  // Takes back what dead jobs hold. Gives false, and claims nothing, if a live one is in the way.
  Result<bool> try_claim(const std::vector<Unit> &units, const Owner &owner);
  Status claim(const std::vector<Unit> &units, const Owner &owner);
  // `given` are the units that Slurm gave the job. Those that it does not hold are cleaned too.
  void release(std::uint32_t job_id, const std::vector<Unit> &given = {});
  std::vector<JobRun> running_jobs();
  // Removes what a request made for a job that had ended meanwhile.
  void remove_unowned_files();

  // Gives the job whose cgroup the caller is in, if its units are ready and it is that user's.
  Result<JobRun> job_of(const Caller &caller);
  // Gives the lock by which a job's own requests take turns.
  std::shared_ptr<std::mutex> turn_of(const JobRun &job);

  Result<JobState> state_of(const JobRun &job) const;
  bool measures_energy() const { return ended_.is_on(); }
  // `loads` has all of the job's loads so far.
  void note_loads(const EndedJob &loads);

  // These three fail for a job that has ended.
  Status open_channel(const JobState &state);
  Status save(const JobState &state);
  Result<Path> store_folder(const JobState &state);

 private:
  // A lock on one job id for the slow work at a job's start and end, so that no other job waits.
  class Handover {
   public:
    Handover(JobTable &jobs, std::uint32_t job_id);
    Handover(const Handover &) = delete;
    Handover &operator=(const Handover &) = delete;
    ~Handover();

   private:
    JobTable &jobs_;
    std::uint32_t job_id_;
  };

  std::vector<Owner> owners();
  Status check_is_running(const JobRun &job);
  void make_way(const std::vector<Unit> &units, const Owner &owner);
  void readmit(JobState state);
  std::string cgroup_of(std::uint32_t job_id) const;
  void release_if_gone(const std::vector<Owner> &owners);
  bool take_back_run(const JobRun &job);
  void take_back(std::uint32_t job_id);
  void note_end(std::uint32_t job_id);

  NodeBoards &boards_;
  NodeChannels &channels_;
  EndedJobs &ended_;
  const Path agent_dir_;
  const Store store_;
  std::mutex mutex_;  // It is held while units are claimed, and guards the members below.
  std::set<std::uint32_t> handovers_;
  std::set<std::uint32_t> ending_;  // These jobs are giving their units back in their handover.
  std::condition_variable handover_done_;
  std::map<std::uint32_t, std::shared_ptr<std::mutex>> turns_;
};

}  // namespace sfpga
