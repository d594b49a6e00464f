// SPDX-License-Identifier: GPL-2.0-or-later
// Probes the boards of pools, and cleans and loads their slots.
//
// Unlike a node's own boards these have no ledger here, since other nodes work on them too. Only
// slurmctld knows who may touch a slot.
#pragma once

#include <atomic>

#include "process/process.h"
#include "protocol/request.h"
#include "sfpgad/hardware/board_driver.h"
#include "sfpgad/hardware/store.h"

namespace sfpga {

// SlotWork is safe to call from many threads.
class SlotWork {
 public:
  // `config` must outlive this.
  SlotWork(std::string node, const Config &config);

  // Removes the copies that an earlier agent has left.
  Status start() const { return remove_tree(store_.root()); }

  // Fails if the board does not answer.
  Result<BoardState> probe(const Pool &pool, const PoolBoard &board) const;
  // Stops between two steps once `caller` has ended. The catalogue is that of `current`.
  Result<AgentReply> prepare(const AgentRequest &request, std::vector<FileDescriptor> files,
                             const ProcessIdentity &caller, const Config &current);

  // Lists only the boards that this node has probed or worked on.
  ReadingsByBoard readings() const;
  BoardMetrics &metrics_of(const PoolBoard &board) const { return metrics_.at(board.name); }

  Strings busy_slots();
  // Gives nothing, and does not begin, if the slot is being worked on. The catalogue is that of
  // `current`, which is called only if the lease has `must_load`.
  std::optional<Status> clean(const SlotLease &lease, const std::function<Config()> &current);

 private:
  struct Target {
    Target(const Pool &in, const PoolBoard &on, const Slot &itself, BoardContext context,
           BoardMetrics &metrics)
        : pool(&in), board(&on), slot(&itself), driver(std::move(context), metrics) {}

    const Pool *pool;
    const PoolBoard *board;
    const Slot *slot;
    BoardDriver driver;
  };
  // One slot of one request.
  struct Step {
    Target *target = nullptr;
    bool must_clean = false;
    std::optional<Design> design = {};
    Loads loads = {};
  };

  Result<std::vector<Step>> find_steps(const SlotGrant &grant);
  Result<Designs> stage(const Designs &designs, const std::vector<FileDescriptor> &files,
                        const std::vector<Step> &steps, const Config &current,
                        std::uint32_t folder_id, std::uint32_t uid) const;
  Result<std::uint64_t> carry_out(std::vector<Step> &steps, const JobRun &job,
                                  const ProcessIdentity &caller, const Config &current) const;
  Result<BoardState> await_board(const Target &target, const ProcessIdentity &caller) const;
  Status make_ready(Step &step, BoardState state) const;
  Status load(const Step &step, const JobRun &job) const;
  Trial try_known_designs(Target &target, const Config &current,
                          const std::function<bool()> &is_wanted) const;
  Result<BoardState> clean(const Target &target) const;

  const std::string node_;
  const Store store_;
  std::map<std::string, Target> targets_;                // Every slot that this node reaches.
  mutable std::map<std::string, BoardMetrics> metrics_;  // The boards of those slots.
  mutable std::atomic<std::uint32_t> folders_ = 0;
};

}  // namespace sfpga
