// SPDX-License-Identifier: GPL-2.0-or-later
// Who holds each unit of one board, and which units are clean.
//
// Slurm's books should make every check here pass. The ledger is a second guard, kept apart from
// them, against two jobs on one unit and against a job finding what the last one left.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/board.h"
#include "process/process.h"
#include "records/allocation.h"
#include "sfpgad/board/kept_designs.h"
#include "util/file.h"

namespace sfpga {

struct Owner {
  JobRun job;
  ProcessIdentity process;  // The job's extern step, which lives as long as the job does.
  std::uint32_t uid = 0;
};

// For the agent's own work on a unit, from which the ledger then keeps jobs away as from any job.
// Slurm's ids stay below these.
inline constexpr std::uint32_t first_internal_job = 0xffc00000;
inline JobRun internal_job_for(pid_t doer) {
  return {first_internal_job + static_cast<std::uint32_t>(doer), time(nullptr)};
}
inline bool is_internal_job(const JobRun &job) { return job.id >= first_internal_job; }

// A board's units share one file, so that one rename changes a board and its regions together.
// The caller serialises calls.
class Ledger {
 public:
  using ReadBack = std::map<Part, std::string>;

  Ledger(Path file, Part regions, std::string boot_id = "")
      : file_(std::move(file)), regions_(regions), boot_id_(std::move(boot_id)) {}

  // After a failure the ledger is usable, and knows no unit to be clean.
  Status load(Clock::time_point keep_until = Clock::time_point::max());

  std::vector<Owner> owners_overlapping(Part part) const;
  std::optional<Owner> owner_of(Part part) const;
  bool is_held_by(Part part, const JobRun &job) const;

  // Takes effect only if it reached the disk.
  Status claim(Part part, const Owner &owner);
  // For a job that is known to run, of which a damaged or outdated file did not tell.
  void readmit(Part part, const Owner &owner);
  // These take effect in any case. If they did not reach the disk, what is there errs towards
  // cleaning again.
  // With `keep`, what was ready for the job is left as it is for that user's next job.
  // That, and a design that the job was the last to load, stay until `keep_until`.
  Status release(std::uint32_t job_id, bool keep = false,
                 Clock::time_point keep_until = Clock::time_point::max());
  // Ends a claim, and leaves the part as clean or as dirty as it is.
  Status withdraw(Part part);
  Status mark_clean(Part part, const ReadBack &loaded = {});
  // For a part that is held, which the disk shows as not clean already.
  void mark_dirty(Part part);
  // Not for one that a job has, or may have.
  bool mark_dirty_if_idle(Part part);
  Status save() const;

  // The shell that the board had before an owner could replace it, until the board is clean again.
  // A reboot forgets it, as that is how root changes a shell.
  const Strings &shell_to_restore() const { return shell_to_restore_; }
  Status remember_shell(const Strings &shell);
  // For a board that is kept and has no owner: it is dirty unless it still has that shell.
  bool awaits_shell_check() const;
  Status settle_shell(bool is_the_same);

  // Whatever makes a part dirty or clean, but for a release, also forgets its design.
  KeptDesigns &kept_designs() { return kept_designs_; }
  const KeptDesigns &kept_designs() const { return kept_designs_; }

  // Makes all that was kept for a user dirty.
  void stop_keeping();
  // Of designs, and of idle parts that are kept for a user.
  Clock::time_point next_expiry() const;
  std::vector<Part> expired(Clock::time_point now) const;

  // What has to be cleaned before `part` is opened to its owner: itself, its board, or nothing.
  std::optional<Part> cleaning_before(Part part) const;
  // Whether `part` reads back as it did after its last cleaning.
  bool was_cleaned_to(Part part, const ReadBack &loaded) const;
  // Whether a job is known to have left something that the owner of `part` must not find, in it or
  // in a unit that overlaps it.
  bool was_left_dirty(Part part) const;
  // The parts that jobs have left and nobody has claimed since, unless only a design is left.
  std::vector<Part> awaiting_cleaning() const;

 private:
  // An unknown unit is cleaned before its next use and no sooner: with the ledger lost, a job may
  // still be running on it.
  enum class Condition { unknown, clean, dirty, kept };

  struct Keeping {
    std::uint32_t uid = 0;
    Clock::time_point until;
  };

  Condition condition(Part part) const;
  Clock::time_point expiry_of(Part part) const;
  bool is_fit_for_owner(Part covered, Part held) const;

  Path file_;
  Part regions_;
  std::string boot_id_;
  std::map<Part, Condition> conditions_;
  std::map<Part, Keeping> kept_for_;  // For each part that is kept.
  ReadBack when_clean_;
  Strings shell_to_restore_;
  std::map<Part, Owner> owners_;
  KeptDesigns kept_designs_;
};

}  // namespace sfpga
