// SPDX-License-Identifier: GPL-2.0-or-later
// This node's share in the pools that it reaches: it prepares the slots of jobs that start here,
// cleans those that slurmctld leases to it, and tells slurmctld what the probes find.
#pragma once

#include <functional>
#include <future>
#include <mutex>

#include "confine/slot_users.h"
#include "sfpgad/extra_writer.h"
#include "sfpgad/pool/pool_watch.h"

namespace sfpga {

// The pool agent is safe to call from many threads.
class PoolAgent : public ExtraSource {
 public:
  // `current_config` gives the catalogue as it is now.
  PoolAgent(const std::string &node, Config config, std::function<Config()> current_config,
            ExtraWriter &extra_writer);

  Status start();
  // These serve the requests of the same names.
  Result<AgentReply> prepare_slots(Call &call);
  Result<AgentReply> expect_leases(Call &call);

  ReadingsByBoard readings() const { return work_.readings(); }

  void add_to(ExtraUpdate &update) override;
  Clock::duration take(const Result<NodeRecord> &found) override;

 private:
  // One try at one lease.
  struct Attempt {
    std::string slot;
    LeaseReply reply;
    Clock::time_point asked_at;
    std::future<std::optional<Status>> cleaning = {};
  };
  // A slot that was prepared here counts as used for as long as that job's extern step lives.
  struct Use {
    ProcessIdentity extern_step;
    std::optional<Clock::time_point> first_told = {};
    bool is_known = false;  // slurmctld has been told of it for long enough to have saved its job.
  };

  void watch_users(const std::stop_token &stop);
  void release(const SlotUser &user);
  bool is_in_use(const std::string &slot);
  void collect_outcomes();
  void note_uses_are_told(bool is_heard);
  bool follow_leases(const SlotLeases &leases);
  bool follow(const SlotLease &lease);

  const Config config_;
  const Path agent_dir_;
  const std::function<Config()> current_config_;
  ExtraWriter &extra_writer_;
  SlotWork work_;
  PoolWatch watch_;

  // Only the ExtraWriter's thread uses these.
  std::map<std::uint64_t, Attempt> attempts_;  // The key is the lease's id.
  std::vector<SlotUser> users_;
  std::vector<GivenUpJob> awaited_;  // Their slots are withheld until they are cut off here.
  Strings said_busy_;
  bool has_recalled_ = false;
  std::future<void> releasing_;

  std::mutex mutex_;
  std::map<std::string, Use> uses_;
  std::jthread user_watch_;
};

// Runs `sfpgad --releaser`, the child's side of release_slot_user().
int serve_slot_release();

}  // namespace sfpga
