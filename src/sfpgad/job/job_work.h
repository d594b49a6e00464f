// SPDX-License-Identifier: GPL-2.0-or-later
// Loads and resets for one job, at its start or at its own request. It keeps the job's state true:
// what a unit held is forgotten before the hardware is touched.
#pragma once

#include "protocol/request.h"
#include "sfpgad/hardware/board_driver.h"
#include "sfpgad/job/job_table.h"

namespace sfpga {

class JobWork {
 public:
  JobWork(NodeBoards &boards, JobTable &jobs, JobState state)
      : boards_(boards), jobs_(jobs), state_(std::move(state)) {}

  const JobState &state() const { return state_; }
  // Gives the job's units for no names. Fails unless the job holds each named unit or its board.
  Result<std::vector<Unit>> find_units(const Strings &names);

  // Copies the designs by the catalogue of `config`, and gives one for each unit. Fails if
  // fpga.yaml shows that one cannot fit. It closes `files`, which waits for their file system, also
  // in each worker that starts meanwhile. So no board may be locked while they are open.
  Result<Designs> stage(const std::vector<Unit> &units, const Designs &designs,
                        std::vector<FileDescriptor> files, const Config &config);
  struct Loaded {
    std::uint64_t ms = 0;
    Strings reused;  // These units had their design already.
  };
  enum class Reuse { no, yes };
  // Checks every design against its unit's hardware before it loads the first.
  Result<Loaded> load(const std::vector<Unit> &units, const Designs &staged,
                      const std::vector<BoardState> &states, Reuse reuse = Reuse::no);
  // Between these two, loads count for that step, and no other step starts on the units.
  Status begin_step_load(const std::string &step, const std::vector<Unit> &units);
  Status end_step_load();

  // Loads the catalogue's designs. A unit that refuses them, or hangs, is unhealthy afterwards.
  Trial try_known_designs(const Unit &unit, const BoardState &state, const Config &config);

  // Where the hardware has no reset, the design is loaded again.
  Status reset(const Unit &unit);
  // Runs a site's action on a board that the job has whole, and adds to `output`.
  Status run(const Unit &unit, const SiteAction &action, const std::string &argument,
             std::string &output);

  // Notes what the units read back at the start, so that the job's own loads can be noticed later.
  void start_watching(const std::vector<Unit> &units, const std::vector<BoardState> &states);

  // Forgets what no longer reads back as it did, and notes what the job has put there.
  Status follow_hardware(RiskyReads reads);
  // Does the same after our work on `units`, whose changes are not the job's.
  Status follow_own_work(const std::vector<Unit> &units);
  // Has `send` tell slurmctld what the units hold and how often they were loaded, unless it knows.
  Status update_record(const std::function<Status()> &send);
  // Saves the job's state, after which its steps can start and make requests.
  Status mark_ready();
  // The copies for the job's start stay, since its first steps have their paths.
  void remove_unused_copies();

  std::vector<PreparedUnit> describe(const std::vector<Unit> &units);

 private:
  enum class Doer { the_job, we };
  Status follow(HeldUnit &holder, Doer doer, RiskyReads reads);
  Status save();
  HeldUnit *holder_of(const Unit &unit);
  Result<BoardState> load_one(const Unit &unit, Content content);
  void count_load(const Unit &unit, const RecordedDesign &design, std::uint64_t ms);
  Status note_content(const Unit &unit, Content content, const BoardState &state);
  Status reload(const Unit &unit);
  Result<BoardState> disturb(const Unit &unit, const std::function<Result<BoardState>()> &work);

  NodeBoards &boards_;
  JobTable &jobs_;
  JobState state_;
  std::string step_;
  EndedJob loads_;
  bool is_trial_ = false;  // Our own trials of a unit are no loads of the job's.
  std::mutex mutex_;       // It guards `state_` while several boards are being loaded.
};

// Runs the cycle of `sfpga check --hardware`. `work` is that of an internal job that has claimed
// `unit`. Whatever fails, the unit is cleaned last.
std::vector<ExerciseStep> exercise(JobWork &work, LocalBoard &board, const Unit &unit,
                                   const Designs &staged);

}  // namespace sfpga
