// SPDX-License-Identifier: GPL-2.0-or-later
// Probes the boards of pools, and cleans and loads their slots.
//
// Unlike a node's own boards these have no ledger here, since other nodes work on them too. Only
// slurmctld knows who may touch a slot.
#pragma once

#include <atomic>
#include <mutex>

#include "backend/backend.h"
#include "process/process.h"
#include "protocol/request.h"
#include "sfpgad/hardware/board_metrics.h"
#include "sfpgad/hardware/known_designs.h"
#include "sfpgad/hardware/store.h"

namespace sfpga {

// Safe to call from many threads.
class SlotWork {
 public:
  // `config` must outlive this.
  SlotWork(std::string node, const Config &config);

  // Removes the copies that an earlier agent has left.
  Status start() const { return remove_tree(store_.root()); }

  // Fails if the board does not answer.
  Result<BoardState> probe(const Pool &pool, const PoolBoard &board) const;
  // What a probe shows against a part, or against the whole board. Empty if it is fit for a job.
  static std::string complaint(const PoolBoard &board, const BoardState &state, Part part);
  static std::string heat_complaint(const Model &model, const BoardState &state, bool was_hot);

  // It stops between two steps once `caller` has ended. The catalogue is that of `current`.
  Result<AgentReply> prepare(const AgentRequest &request, std::vector<FileDescriptor> files,
                             const ProcessIdentity &caller, const Config &current);

  // Only of the boards that this node has probed or worked on.
  ReadingsByBoard readings() const;
  BoardMetrics &metrics_of(const PoolBoard &board) const { return metrics_.at(board.name); }

  Strings busy_slots();
  // Nothing if it was not begun, as the slot is being worked on. The catalogue is that of
  // `current`, which is needed only if the chore `must_load`.
  std::optional<Status> clean(const SlotLease &lease, const std::function<Config()> &current);

 private:
  struct Target {
    const Pool *pool = nullptr;
    const PoolBoard *board = nullptr;
    const Slot *slot = nullptr;
    std::mutex turn;
    std::atomic<unsigned> workers = 0;  // That have its turn, or wait for it.
  };

  class Turn {
   public:
    explicit Turn(Target &target) : target_(target) {
      ++target_.workers;
      target_.turn.lock();
    }
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;
    ~Turn() {
      target_.turn.unlock();
      --target_.workers;
    }

   private:
    Target &target_;
  };

  // One slot of one request.
  struct Step {
    Target *target = nullptr;
    bool must_clean = false;
    std::optional<Design> design = {};
    Loads loads = {};
  };

  BoardContext context_of(const Pool &pool, const PoolBoard &board, const Slot &slot) const;
  BoardContext context_of(const Target &target) const {
    return context_of(*target.pool, *target.board, *target.slot);
  }
  Result<std::vector<Step>> find_steps(const SlotGrant &grant);
  Status stage(const AgentRequest &request, const std::vector<FileDescriptor> &files,
               const Config &current, std::uint32_t folder_id, std::vector<Step> &steps) const;
  Result<std::uint64_t> carry_out(std::vector<Step> &steps, const JobRun &job,
                                  const ProcessIdentity &caller, const Config &current) const;
  Result<BoardState> await_board(const Target &target, const ProcessIdentity &caller) const;
  Status make_ready(Step &step, BoardState state) const;
  Status load(const Step &step, const JobRun &job) const;
  Cause cause_of_refusal(const Target &target, const Config &current,
                         const ProcessIdentity &caller) const;
  Trial try_known_designs(const Target &target, const Config &current,
                          const std::function<bool()> &is_wanted) const;
  Result<BoardState> clean(const Target &target) const;

  const std::string node_;
  const Path work_dir_;
  const Store store_;
  std::map<std::string, Target> targets_;                // Every slot that this node reaches.
  mutable std::map<std::string, BoardMetrics> metrics_;  // Every board, likewise.
  mutable std::atomic<std::uint32_t> folders_ = 0;
};

}  // namespace sfpga
