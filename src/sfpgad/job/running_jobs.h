// SPDX-License-Identifier: GPL-2.0-or-later
// What happens between a job's start and its end: its own loads and resets, and the changes that
// come from outside.
#pragma once

#include <functional>
#include <thread>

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

  // Any request of a job's own.
  Result<AgentReply> serve(const AgentRequest &request, Files files, const Caller &caller);
  // Reads its units back, and brings its record up to date.
  void review(std::uint32_t job_id);

  // From then on it keeps the inventory, the jobs' states and their records true.
  void start_watching();

 private:
  Status change_units(const AgentRequest &request, const Designs &staged,
                      const std::vector<Unit> &units, JobWork &work, AgentReply &reply);
  Result<Designs> stage(const Designs &designs, Files files, const std::vector<Unit> &units,
                        JobWork &work);
  Status run_action(const Strings &words, const std::vector<Unit> &units, JobWork &work,
                    std::string &output);
  Result<AgentReply> serve_rewiring(const Strings &words, const JobRun &job);
  Status update_links_on_record(const JobRun &job);
  Status update_record(JobWork &work);
  void review(const JobRun &job, bool waits_its_turn);

  const std::string node_;
  NodeBoards &boards_;
  JobTable &jobs_;
  NodeChannels &channels_;
  const std::function<Config()> current_config_;
  const Reporter report_;
  // Apart, since each can have to wait: for a probe, for slurmctld, or for a process to die.
  std::jthread mode_watch_;
  std::jthread end_watch_;
  std::jthread device_watch_;
  std::jthread job_watch_;
};

}  // namespace sfpga
