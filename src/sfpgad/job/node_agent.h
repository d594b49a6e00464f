// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out root's requests for the node's own boards.
#pragma once

#include <functional>
#include <string>

#include "sfpgad/job/local_status.h"
#include "sfpgad/job/running_jobs.h"

namespace sfpga {

// The node agent is safe to call from many threads.
class NodeAgent {
 public:
  // Gives fpga.yaml as it is now, so that a new catalogue entry needs no restart.
  using ConfigSource = std::function<Config()>;
  using Reporter = RunningJobs::Reporter;
  using Files = RunningJobs::Files;

  // `node` must have boards in `config`.
  NodeAgent(std::string node, Config config, ConfigSource current_config, Reporter report,
            ExtraWriter &extra_writer);
  NodeAgent(const NodeAgent &) = delete;
  NodeAgent &operator=(const NodeAgent &) = delete;
  ~NodeAgent();

  // Publishes the inventory, and takes back the units of jobs that ended while no agent ran.
  Status start();
  Status check_is_in_a_job(const Caller &caller);
  RunningJobs &running_jobs() { return running_; }
  // Removes the files that a failed request has left after its job's epilog.
  void remove_unowned_files() { jobs_.remove_unowned_files(); }

  // These serve the requests of the same names.
  Result<AgentReply> inventory(Call &call);
  Result<AgentReply> health(Call &call);
  Result<AgentReply> exercise(Call &call);
  Result<AgentReply> claim(Call &call);
  Result<AgentReply> prepare(Call &call);
  Result<AgentReply> review(Call &call);
  Result<AgentReply> release(Call &call);

  ReadingsByBoard readings() { return boards_.readings(); }
  std::vector<ExtraSource *> extra_sources() { return {&status_, &ended_, &boards_.history()}; }

 private:
  Result<AgentReply> try_claim(const AgentRequest &request, pid_t caller);
  Result<AgentReply> try_prepare(const AgentRequest &request, Files files, pid_t caller);
  Result<AgentReply> note_start(const JobRun &job, Result<AgentReply> reply);
  Result<Designs> stage_at_start(JobWork &work, const std::vector<Unit> &units,
                                 const Designs &designs, Files files);
  Result<std::vector<ShellSwitch>> switch_shells(const std::vector<Unit> &units,
                                                 const AgentRequest &request);
  Status check_shells(const std::vector<Unit> &units, const Fields &shells);
  Result<std::vector<BoardState>> make_ready(const std::vector<Unit> &units, const Designs &staged,
                                             const Owner &owner);
  Result<JobWork::Loaded> load_at_start(JobWork &work, const std::vector<Unit> &units,
                                        const Designs &staged,
                                        const std::vector<BoardState> &states,
                                        JobWork::Reuse reuse);
  Cause cause_of_refusal(JobWork &work, const Unit &unit);
  Status connect(const JobState &state);

  const std::string node_;
  const Config config_;
  const ConfigSource current_config_;
  NodeBoards boards_;
  NodeChannels channels_;
  EndedJobs ended_;
  JobTable jobs_;
  RunningJobs running_;
  Recovery recovery_;
  LocalStatusSource status_;
  ExtraWriter &extra_writer_;
};

}  // namespace sfpga
