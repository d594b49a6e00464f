// SPDX-License-Identifier: GPL-2.0-or-later
// The one way to hardware, for a node's own boards and for the slots of pools: probes, loads and
// cleanings, and the rules by which a probe or a refused load shows that a part is unfit.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "config/config.h"
#include "model/design.h"
#include "sfpgad/hardware/board_metrics.h"
#include "sfpgad/hardware/board_shell.h"
#include "sfpgad/hardware/worker.h"

namespace sfpga {

// Gives what a probe shows against `part` itself, or an empty text. A wrong shell counts against
// the whole board.
std::string complaint_about(const Model &model, const BoardState &state, Part part);

// Fails with what a probe shows against `part` or against a part that overlaps it.
Status check_is_fit(const Model &model, const BoardState &state, Part part);

// Gives why the board is too hot, or an empty text. `last` is what this gave for the last probe.
std::string heat_complaint(const Model &model, const BoardState &state, const std::string &last);

// Drives one board, or one slot of a pool's board. Each operation runs in a worker. The caller of
// one that changes the hardware holds a Turn.
class BoardDriver {
 public:
  class Turn {
   public:
    explicit Turn(BoardDriver &driver);
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;
    ~Turn();

   private:
    BoardDriver &driver_;
  };

  // A slot has no `shell`.
  BoardDriver(BoardContext context, BoardMetrics &metrics, const BoardShell *shell = nullptr)
      : context_(std::move(context)), metrics_(metrics), shell_(shell) {}

  const BoardContext &context() const { return context_; }
  const Board &board() const { return context_.board; }
  const Model &model() const { return context_.board.model; }
  BoardMetrics &metrics() const { return metrics_; }

  // Tells whether a thread has the turn.
  bool is_working() const { return is_working_; }
  bool is_working_since(Clock::time_point then) const {
    return is_working_ && working_since_.load() <= then;
  }
  // Tells whether a thread has the turn or waits for it.
  bool is_wanted() const { return contenders_ > 0; }

  Result<BoardState> probe(RiskyReads reads = RiskyReads::never) const {
    return worker::probe(context_, reads);
  }
  // Fails for loads that load() would refuse, and touches nothing.
  Status check(const Loads &loads, const std::string &label) const;
  Status load(Part part, const Loads &loads, const std::string &label) const;
  Status reset(Part part) const;

  // Each of the following first kills the users' processes that have one of `devices` open.

  // Blanks, resets and scrubs the part.
  Status clean(Part part, const DeviceNodes &devices) const;
  // Resets the part and, if asked, scrubs it. Its design stays.
  Status clean_around_design(Part part, bool scrubs, const DeviceNodes &devices) const;
  // Gives the board the shell that it is to have.
  Status switch_shell(const DeviceNodes &devices) const;
  // Binds the board's driver again.
  Status rebind(InUse in_use, const DeviceNodes &devices) const;
  // Brings back a board whose owner has replaced its shell. `shell` is empty if it is not known.
  Status restore(const Strings &shell, const DeviceNodes &devices) const;

 private:
  // Gives the context with the cleaning designs and the ids of the present shell.
  BoardContext fitted_context() const;
  Status run(worker::Operation operation, const worker::BoardTask &task) const;

  const BoardContext context_;
  BoardMetrics &metrics_;
  const BoardShell *const shell_;
  std::mutex turn_;
  std::atomic<unsigned> contenders_ = 0;
  std::atomic<bool> is_working_ = false;
  std::atomic<Clock::time_point> working_since_;
};

// Does `work` for each index of `units`: on one board in turn, and on different boards side by
// side. A failure ends that board's work. Gives the first board's failure, once all have ended.
Status on_each_board(const std::vector<Unit> &units,
                     const std::function<Status(std::size_t)> &work);

// The outcome of trying the catalogue's designs, which tells whether a part can be loaded at all.

struct Trial {
  enum class Verdict {
    none,  // Too few of the catalogue's designs fit.
    loads,
    refuses,
    hangs,
  };
  Verdict verdict = Verdict::none;
  std::string error = {};

  bool blames_hardware() const { return verdict == Verdict::refuses || verdict == Verdict::hangs; }
};

// On such a model, a cleaning that works shows that the part can be loaded.
inline bool is_cleaned_by_a_load(const Model &model) {
  return !model.blank.empty() && model.cleaning != Cleaning::reset_only;
}

// Tries the catalogue's designs by `load`, which copies one and loads it. The part must be cleaned
// afterwards.
Trial try_known_designs(const Config &config, const Model &model, Part part,
                        const std::function<Status(const Design &)> &load);

// Tells whose fault it is that a part refused a job's design, once the catalogue's have been tried
// in it. `clean` cleans the part, and tells whether that worked.
Cause cause_of_refusal(const Trial &trial, const Model &model, const std::function<bool()> &clean);

}  // namespace sfpga
