// SPDX-License-Identifier: GPL-2.0-or-later
// Moves one board's units through the ledger's states for many threads, and keeps their device
// nodes closed while they are not clean. Each call is one step under one lock, and none waits for
// the hardware.
#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "sfpgad/board/board_health.h"
#include "sfpgad/board/device_files.h"
#include "sfpgad/board/ledger.h"

namespace sfpga {

class UnitStates {
 public:
  // `state_dir` is the node's.
  UnitStates(const Board &board, const Path &state_dir, const Path &ledger_file, DeviceFiles &files,
             BoardHealth &health);

  // Owners

  std::vector<Owner> owners_overlapping(Part part);
  std::map<Part, Owner> parts_of(std::uint32_t job_id);
  // A claim can be repeated. A part that its last job left dirty is closed, also to its new owner's
  // processes, until it is clean.
  Status claim(Part part, const Owner &owner);
  // Takes note of a running job that the ledger may have lost.
  void readmit(Part part, const Owner &owner);
  // A job can be cancelled, and its units given away, while it waits for the hardware.
  Status check_held(Part part, const JobRun &job);
  // Opens a part that is fit for its job. A `shell` that is not empty is restored after the job.
  Status open(Part part, const JobRun &job, const Strings &shell);
  // `is_at_rest` says that no operation is under way on the board.
  void release(std::uint32_t job_id, bool is_at_rest);
  // Ends a claim that was never used, or that has ended with a cleaning.
  void withdraw(Part part, const JobRun &job);
  // Tells whether a job that does not hold `part` holds another part of the board.
  bool has_other_jobs(Part part);
  // Makes the whole board dirty and closes it, unless a part has been opened to another job.
  Status close_for_switch(const JobRun &job);
  // Tells whether a job has the board, or the board is still to be cleaned or checked after one.
  bool is_used_or_unchecked();
  // Gives the device nodes the modes that they should have.
  void keep_modes();

  // Making idle parts dirty

  void distrust(Part part);
  void distrust_all();
  // A complaint about an idle part counts as a fault only once a cleaning has not mended it.
  void take_complaint(Part part, const std::string &complaint);

  // Cleaning

  // Waits until a part may need cleaning. Gives false at `deadline`, and once it is stopped.
  bool await_work(const std::stop_token &stop, Clock::time_point deadline);
  std::vector<Part> cleanable_parts();
  // Tells whether a part is still to be cleaned, and has no design but one that `job` has left.
  bool is_cleanable_after(Part part, const std::optional<JobRun> &job);
  std::optional<Part> cleaning_before(Part part);
  bool was_cleaned_to(Part part, const Ledger::ReadBack &loaded);
  // Makes a part that is held dirty, and closes it.
  Status close_for_cleaning(Part part);
  void begin_cleaning(Part part);
  // `state` is from a probe after the cleaning, or the failure.
  Status end_cleaning(Part part, const Result<BoardState> &state);
  // Gives the units that wait for the cleaner or are being cleaned.
  Strings units_cleaning();
  // Gives, for each of those units, the time of the first call that found its present cleaning.
  std::map<std::string, Clock::time_point> cleanings_seen_since(Clock::time_point now);

  // Kept designs

  std::optional<KeptDesign> design_in(Part part);
  // Does nothing unless the design's job holds the part.
  void keep_design(Part part, const KeptDesign &design);
  void forget_design(Part part);
  // Gives what the part must read back afterwards, or nothing if no design is left in it.
  std::optional<std::string> begin_wiping(Part part);
  // Gives false if the wiping has failed, or the design has been given up meanwhile.
  bool end_wiping(Part part, bool has_worked);
  // Counts a part as clean for its new owner, and gives true, if it still has the wiped design of
  // `last_job`.
  bool hand_over_design(Part part, const JobRun &last_job, const Ledger::ReadBack &loaded,
                        const KeptDesign &design);

  // A shell that an owner may have replaced

  Strings shell_to_restore();
  Status remember_shell(const Strings &shell);
  // Has `is_itself` probe a board that is kept for its user, with no lock held.
  void check_kept_shell(const std::function<bool(const Strings &shell)> &is_itself);

  // Parts that only binding the driver again can mend

  void note_stuck_parts(std::set<Part> parts);
  std::set<Part> stuck_parts();
  bool is_stuck(Part part);
  // Gives false while other jobs are on the board.
  bool begin_rebinding(Part part);
  void end_rebinding() { is_rebinding_ = false; }
  bool is_rebinding() const { return is_rebinding_; }
  // Takes idle regions out of service while a part is stuck, or the board might never come free.
  void hold_back_idle_regions();
  // Makes a stuck part dirty and gives what is to be cleaned for it, unless a job is on the board.
  std::optional<Part> spoil_if_board_is_idle(Part stuck);

  // Keeps the board out of service for as long as the node's disk is full or broken.
  void check_disk();

 private:
  // The caller of these holds `mutex_`.
  PartUses uses() const;
  bool others_hold(Part part) const;
  std::vector<Part> cleanable() const;
  std::vector<Part> parts_cleaning() const;
  void note_cleaned(Part part);
  void note_state_of_disk();
  void wake_cleaner();
  Clock::time_point end_of_keeping() const;

  const Board &board_;
  const Path state_dir_;
  DeviceFiles &files_;
  BoardHealth &health_;
  std::atomic<bool> is_rebinding_ = false;

  std::mutex mutex_;
  Ledger ledger_;
  std::set<std::uint32_t> opened_to_;  // These jobs may be using their parts.
  std::set<Part> stuck_parts_;
  std::optional<Part> being_cleaned_;
  std::map<Part, Clock::time_point> cleaning_since_;
  std::uint64_t releases_ = 0;
  bool is_cleaning_due_ = true;
  std::condition_variable_any cleaning_due_changed_;
};

}  // namespace sfpga
