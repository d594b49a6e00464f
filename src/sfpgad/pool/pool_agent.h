// SPDX-License-Identifier: GPL-2.0-or-later
// This node's share in the pools that it reaches: it prepares the slots of jobs that start here,
// takes chores from slurmctld, and tells it what the probes find.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>

#include "confine/slot_users.h"
#include "sfpgad/log.h"
#include "sfpgad/pool/pool_watch.h"

namespace sfpga {

// Safe to call from many threads.
class PoolAgent {
 public:
  // See reporter::exchange_for_pools().
  using Exchange = std::function<Result<NodeStatus>(const std::optional<PoolStatus> &)>;

  // `current_config` gives the catalogue as it is now.
  PoolAgent(const std::string &node, Config config, std::function<Config()> current_config,
            Exchange exchange);

  Status start();
  static bool serves(const AgentRequest &request);
  // For root alone.
  Result<AgentReply> handle(const AgentRequest &request, std::vector<FileDescriptor> files,
                            pid_t caller);
  ReadingsByBoard readings() const { return work_.readings(); }

 private:
  // One try at one chore.
  struct Attempt {
    LeaseReply reply;
    Clock::time_point asked_at;
    std::future<std::optional<Status>> cleaning = {};
  };

  // A slot that was prepared here, for as long as that job's extern step lives.
  struct Use {
    ProcessIdentity extern_step;
    unsigned tellings = 0;  // How often slurmctld has been told of it.
  };

  void nudge();
  void watch_users(const std::stop_token &stop);
  void release(const SlotUser &user);
  PoolStatus gather(const std::vector<SlotUser> &users);
  bool is_in_use(const std::string &slot);
  void run(const std::stop_token &stop);
  bool exchange();
  void collect_outcomes();
  bool take(const SlotLease &lease);

  const Config config_;
  const Path agent_dir_;
  const std::function<Config()> current_config_;
  const Exchange exchange_;
  SlotWork work_;
  PoolWatch watch_;

  // For the thread alone.
  std::map<std::uint64_t, Attempt> attempts_;  // By chore.
  bool has_recalled_ = false;
  bool is_busy_ = false;
  bool has_users_ = false;
  ErrorLog errors_{"cannot tell slurmctld of the pools"};

  std::mutex mutex_;
  std::condition_variable_any nudged_;
  bool is_nudged_ = false;
  std::map<std::string, Use> uses_;
  std::jthread thread_;
  std::jthread user_watch_;
};

int serve_slot_release();

}  // namespace sfpga
