// SPDX-License-Identifier: GPL-2.0-or-later
// What jobs have left in one node's units, as far as slurmctld can tell from their records.
//
// This only guides placement. The node decides by itself whether a load can be skipped, so a
// mistake here costs a load and nothing else.
#pragma once

#include "records/job_record.h"
#include "sched/placement.h"

namespace sfpga {

// Every call must be given the same layout.
class UnitHistory {
 public:
  // All nodes share one clock, so that their designs can be compared. It must outlive them.
  struct Clock {
    std::uint64_t events = 0;  // This counts each start and each end in a unit.
    std::uint64_t units = 0;
  };

  explicit UnitHistory(Clock &clock) : clock_(clock) {}

  void note_start(const Layout &layout, const Strings &units);
  void note_end(const Layout &layout, const JobRecord &record, const RecordedNode &node,
                std::uint32_t uid, std::int64_t now);

  // Scores each bit for a job of `uid`. `designs` is empty if the job gives --fpga-reload.
  std::vector<UnitScore> scores(const Layout &layout, const Designs &designs, std::uint32_t uid,
                                std::int64_t now) const;

 private:
  struct Trace {
    std::uint64_t given_at = 0;
    std::uint64_t left_at = 0;  // This is 0 if nothing was left.
    std::int64_t until = 0;
    std::size_t design = 0;  // This is a hash, or 0 if the unit is only kept for its user.
    std::uint32_t uid = 0;
    std::uint32_t reuses = 0;  // These count from the design's load.
  };

  void forget(const Layout &layout, const Strings &units);
  Trace *trace_of(const Layout &layout, const std::string &unit);

  std::vector<Trace> traces_;  // They are in the order of Layout::units().
  Clock &clock_;
};

}  // namespace sfpga
