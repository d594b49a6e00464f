// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out the requests for one node.
#pragma once

#include <functional>
#include <string>

#include "sfpgad/job/local_status.h"
#include "sfpgad/job/running_jobs.h"

namespace sfpga {

// Safe to call from many threads.
class NodeAgent {
 public:
  // Gives fpga.yaml as it is now, so that a new catalogue entry needs no restart.
  using ConfigSource = std::function<Config()>;
  using Reporter = RunningJobs::Reporter;
  using Files = std::vector<FileDescriptor>;

  // `node` must have boards in `config`.
  NodeAgent(std::string node, Config config, ConfigSource current_config, Reporter report,
            ExtraWriter &extra_writer);
  NodeAgent(const NodeAgent &) = delete;
  NodeAgent &operator=(const NodeAgent &) = delete;
  ~NodeAgent();

  // Publishes the inventory, and takes back the units of jobs that ended while no agent ran.
  Status start();
  // Whether the caller may ask for anything at all.
  Status admit(const Caller &caller);
  Result<AgentReply> handle(const AgentRequest &request, Files files, const Caller &caller);
  ReadingsByBoard readings() { return boards_.readings(); }
  ExtraSource &extra_source() { return status_; }

 private:
  Result<AgentReply> handle_for_root(const AgentRequest &request, Files files, pid_t caller);
  Result<AgentReply> claim(const AgentRequest &request, pid_t caller);
  Result<AgentReply> prepare(const AgentRequest &request, Files files, pid_t caller);
  Result<Designs> stage_at_start(JobWork &work, const std::vector<Unit> &units,
                                 const Designs &designs, Files files);
  Result<std::vector<BoardState>> make_ready(const std::vector<Unit> &units, const Designs &staged,
                                             const Owner &owner);
  Result<JobWork::Loaded> load_at_start(JobWork &work, const std::vector<Unit> &units,
                                        const Designs &staged,
                                        const std::vector<BoardState> &states,
                                        JobWork::Reuse reuse);
  Cause cause_of_refusal(JobWork &work, const Unit &unit);
  Status connect(const JobState &state);
  Result<AgentReply> exercise_unit(const AgentRequest &request, Files files, pid_t caller);
  Result<AgentReply> check_health(bool is_routine);

  const std::string node_;
  const Config config_;
  const ConfigSource current_config_;
  NodeBoards boards_;
  NodeChannels channels_;
  JobTable jobs_;
  RunningJobs running_;
  Recovery recovery_;
  LocalStatusSource status_;
  ExtraWriter &extra_writer_;
};

}  // namespace sfpga
