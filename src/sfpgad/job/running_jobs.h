// SPDX-License-Identifier: GPL-2.0-or-later
// What happens between a job's start and its end: its own loads and resets, and the changes that
// come from outside.
#pragma once

#include <functional>
#include <thread>

#include "records/node_report.h"
#include "sfpgad/job/job_work.h"

namespace sfpga {

class RunningJobs {
 public:
  using Reporter = std::function<Status(const NodeReport &)>;
  using Files = std::vector<FileDescriptor>;

  RunningJobs(std::string node, NodeBoards &boards, JobTable &jobs, NodeChannels &channels,
              std::function<Config()> current_config, Reporter report)
      : node_(std::move(node)),
        boards_(boards),
        jobs_(jobs),
        channels_(channels),
        current_config_(std::move(current_config)),
        report_(std::move(report)) {}

  // These serve the requests of the same names, for the job that the caller is in.
  Result<AgentReply> describe(Call &call);
  Result<AgentReply> load(Call &call);
  Result<AgentReply> reset(Call &call);
  Result<AgentReply> run(Call &call);
  Result<AgentReply> rewire(Call &call);

  // Root asks for this, and names the job.
  Result<AgentReply> load_for_step(Call &call);

  // Reads the job's units back, and brings its record up to date.
  void review(std::uint32_t job_id);

  // Starts the threads that keep the inventory, the jobs' states and their records true.
  void start_watching();

 private:
  // `staged` are the request's designs, one for each unit.
  using Change =
      std::function<Status(JobWork &work, const std::vector<Unit> &units, const Designs &staged)>;

  Result<AgentReply> change_units(const JobRun &job, Call &call, const Change &change);
  Status load_all(JobWork &work, const std::vector<Unit> &units, const Designs &staged);
  Result<Designs> stage(const Designs &designs, Files files, const std::vector<Unit> &units,
                        JobWork &work);
  Status run_action(const Strings &words, const std::vector<Unit> &units, JobWork &work,
                    std::string &output);
  Result<bool> do_rewiring(const RewiringPhase &step, JobState state);
  Status update_links_on_record(const JobRun &job);
  Status update_record(JobWork &work);
  void review(const JobRun &job, bool is_asked_for);

  const std::string node_;
  NodeBoards &boards_;
  JobTable &jobs_;
  NodeChannels &channels_;
  const std::function<Config()> current_config_;
  const Reporter report_;
  // Each has a thread, since it can wait for a probe, for slurmctld, or for a process to die.
  std::jthread mode_watch_;
  std::jthread end_watch_;
  std::jthread device_watch_;
  std::jthread job_watch_;
  std::jthread power_watch_;
};

}  // namespace sfpga
