// SPDX-License-Identifier: GPL-2.0-or-later
// Who holds each unit of one board, and how far each is on its way from used to clean.
//
// Slurm's own GRES accounting should make every check here pass. The ledger is a second guard, kept
// apart from that, against two jobs on one unit and against a job finding what the last one left.
//
// Each part of the board is in one Condition, and may have a KeptDesign. Both change only by the
// table of transitions at the top of ledger.cc. A claim changes neither, but on disk it counts as
// not clean. So does a kept design, which only memory has. Whatever sfpgad forgets is cleaned.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/board.h"
#include "process/process.h"
#include "records/allocation.h"
#include "util/clock.h"
#include "util/file.h"

namespace sfpga {

struct Owner {
  JobRun job;
  ProcessIdentity process;  // The job's extern step, which lives as long as the job does.
  std::uint32_t uid = 0;
};

// The agent claims a unit for its own work as an internal job, so the ledger keeps real jobs away.
// Slurm's job ids stay below these.
inline constexpr std::uint32_t first_internal_job = 0xffc00000;
inline JobRun internal_job_for(pid_t doer) {
  return {first_internal_job + static_cast<std::uint32_t>(doer), time(nullptr)};
}
inline bool is_internal_job(const JobRun &job) { return job.id >= first_internal_job; }

// A design that may stay in a unit from one job to the next.
struct KeptDesign {
  enum class Stage {
    in_use,
    left,   // Its last job's state and memory are still there.
    wiped,  // The unit has been reset and scrubbed around it since.
  };

  // This names the bytes in each part. It is empty if the job must load over them in any case.
  std::string contents;
  std::string read_back;
  JobRun job;  // The last job that had the design.
  std::uint32_t uid = 0;
  bool is_for_any_user = false;
  Stage stage = Stage::in_use;
  Clock::time_point idle_until = Clock::time_point::max();

  bool is_for(std::uint32_t user) const { return is_for_any_user || user == uid; }
};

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

  // Takes effect only if it could be written.
  Status claim(Part part, const Owner &owner);
  // Adds the claim of a job that is known to run, of which a damaged or outdated file did not tell.
  void readmit(Part part, const Owner &owner);
  // These take effect in any case. If they could not be written, what is there errs towards
  // cleaning again. With `keep`, a part that was ready for the job is left as it is for that user's
  // next job. Such a part, and a design that the job was the last to load, stay until `keep_until`.
  Status release(std::uint32_t job_id, bool keep = false,
                 Clock::time_point keep_until = Clock::time_point::max());
  // Ends a claim, and leaves the part as clean or as dirty as it is.
  Status withdraw(Part part);
  Status mark_clean(Part part, const ReadBack &loaded = {});
  // Saves nothing, since the disk shows a part that is held as not clean already.
  void mark_dirty(Part part);
  // Gives false, and does nothing, for a part that a job has or may have.
  bool mark_dirty_if_idle(Part part);
  Status save() const;

  // Gives the shell that the board had before an owner could replace it, until the board is clean
  // again. A reboot forgets it, as that is how root changes a shell.
  const Strings &shell_to_restore() const { return shell_to_restore_; }
  Status remember_shell(const Strings &shell);
  // A board that is kept and has no owner becomes dirty unless it still has that shell.
  bool awaits_shell_check() const;
  Status settle_shell(bool is_the_same);

  // Gives the design that is kept in `part` itself, if there is one.
  std::optional<KeptDesign> design_in(Part part) const;
  bool has_design_at(Part part, KeptDesign::Stage stage) const;
  void keep_design(Part part, KeptDesign design);
  // Forgets the designs in `part` and in all that overlaps it.
  void forget_design(Part part);
  void mark_wiped(Part part);
  // Makes all that was kept for a user dirty.
  void stop_keeping();
  // Kept designs expire, and so do idle parts that are kept for a user.
  Clock::time_point next_expiry() const;
  std::vector<Part> expired(Clock::time_point now) const;

  // Gives what must be cleaned before `part` is opened to its owner: itself, its board, or nothing.
  std::optional<Part> cleaning_before(Part part) const;
  // Tells whether `part` reads back as it did after its last cleaning.
  bool was_cleaned_to(Part part, const ReadBack &loaded) const;
  // Tells whether a job is known to have left something that the owner of `part` must not find, in
  // it or in a unit that overlaps it.
  bool was_left_dirty(Part part) const;
  // Gives the dirty parts that nobody has claimed, but for those with only a wiped design in them.
  std::vector<Part> awaiting_cleaning() const;

 private:
  enum class Condition {
    // Such a part is cleaned before its next use and no sooner: with the ledger lost, a job may
    // still be running on it.
    unknown,
    clean,
    dirty,
    kept,  // It is as its last job left it, which is good enough for the same user's next job.
  };
  enum class Event {
    released,
    released_to_keep,
    wiped,
    cleaned,
    spoiled,
    readmitted,
    keeping_stopped
  };
  struct Keeping {
    std::uint32_t uid = 0;
    Clock::time_point until;
  };

  void apply(Part part, Event event);
  Condition condition(Part part) const;
  Clock::time_point expiry_of(Part part) const;
  bool is_fit_for_owner(Part covered, Part held) const;

  Path file_;
  Part regions_;
  std::string boot_id_;
  std::map<Part, Condition> conditions_;
  std::map<Part, Keeping> kept_for_;  // Each part that is kept has an entry.
  ReadBack when_clean_;
  Strings shell_to_restore_;
  std::map<Part, Owner> owners_;
  std::map<Part, KeptDesign> designs_;
};

}  // namespace sfpga
