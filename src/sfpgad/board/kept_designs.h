// SPDX-License-Identifier: GPL-2.0-or-later
// The designs that may stay in one board's units after their jobs.
//
// Only memory has these. To the ledger on disk such a unit is not clean, so whatever makes the
// agent forget a design has it blanked.
#pragma once

#include <map>

#include "model/fit.h"
#include "process/message.h"
#include "records/allocation.h"

namespace sfpga {

// The same for two lists only if they put the same bytes into the same parts.
std::string contents_of(const Loads &loads);

struct KeptDesign {
  enum class Stage {
    in_use,
    left,   // With its last job's state and memory.
    wiped,  // Reset and scrubbed since.
  };

  std::string contents;  // Empty if its job must load over it, even with the same bytes.
  std::string read_back;
  JobRun job;  // The last to have it.
  std::uint32_t uid = 0;
  bool is_for_any_user = false;
  Stage stage = Stage::in_use;
  Clock::time_point idle_until = Clock::time_point::max();

  bool is_for(std::uint32_t user) const { return is_for_any_user || user == uid; }
};

class KeptDesigns {
 public:
  // Null unless `part` itself has one. Good until the next change.
  const KeptDesign *find(Part part) const;
  bool is_at(Part part, KeptDesign::Stage stage) const;

  void put(Part part, KeptDesign kept);
  // Those in `part`, and in all that overlaps it.
  void forget(Part part);

  // Keeps only what that very job has had in that very part.
  void note_left(Part part, const JobRun &job, Clock::time_point idle_until);
  void note_wiped(Part part);

 private:
  std::map<Part, KeptDesign> by_part_;
};

}  // namespace sfpga
