// SPDX-License-Identifier: GPL-2.0-or-later
// What is wrong with one board's units. It is kept on disk, beside the ledger.
#pragma once

#include <mutex>

#include "backend/backend.h"
#include "records/node_extra.h"
#include "sfpgad/hardware/board_metrics.h"
#include "sfpgad/history_writer.h"

namespace sfpga {

enum class FaultKind {
  // A probe shows these, so they go by themselves.
  unreachable,
  heat,
  reported,   // The driver complains or the shell is wrong, even after a cleaning.
  disk,       // The ledger cannot be written, or no design stored.
  unwired,    // The fabric lacks one of its ports.
  connected,  // It is still on its last job's channel, which is tried again and again.
  held_back,  // It gets no job, so that its board comes free and its driver can be bound again.
  // Only another try shows that these are over.
  cleaning,  // A cleaning has failed, or a reset hung.
  loading,   // A load hung, or the catalogue's designs are refused.
  // Its last load was refused. The design is the likelier cause, so it stays in service.
  load_refused,
  // This only notes that its driver must be bound again, in case a reboot or root does that.
  stuck,
};

using FaultKinds = std::initializer_list<FaultKind>;

// The health is safe to call from many threads, and takes no other lock than those of the metrics
// and the history.
class BoardHealth {
 public:
  BoardHealth(const Board &board, BoardMetrics &metrics, HistoryWriter &history, Path file);

  // `reason` is published, so it must name no user and no user's file.
  void set(Part part, FaultKind kind, const std::string &reason);
  bool clear(Part part, FaultKind kind);
  // Clears the fault if `reason` is empty, and otherwise sets it.
  void set_or_clear(Part part, FaultKind kind, const std::string &reason);

  // A board that `may_be_away` is being worked on, so it is no fault if it does not answer. Gives
  // true if something that stood in the way of cleaning has gone.
  bool note_probe(const Result<BoardState> &state, bool may_be_away);
  // `state` is from a probe afterwards.
  void note_cleaning(Part part, const Status &cleaned, const Result<BoardState> &state);
  void note_load(Part part, const Status &loaded);
  // Counts the try that `sfpga resume` has asked for. That command waits for the count to change.
  void note_resumed(const Strings &units);

  // Fails with the reason if `part`, or a part that overlaps it, has one of these.
  Status check(Part part, FaultKinds kinds) const;
  bool has(Part part, FaultKind kind) const;
  // Tells whether a cleaning or a load could show that `part` is well again.
  bool is_worth_trying(Part part) const;
  // Gives one outage for each unit that is unhealthy.
  Outages faults() const;

 private:
  bool note_stuck_parts(const BoardState &state, bool may_be_away);
  void note_heat(const BoardState &state);
  Status load();
  void save() const;

  const Board &board_;
  BoardMetrics &metrics_;
  HistoryWriter &history_;
  const Path file_;
  mutable std::mutex mutex_;
  std::map<std::pair<Part, FaultKind>, Outage> entries_;
};

}  // namespace sfpga
