// SPDX-License-Identifier: GPL-2.0-or-later
// One board's life: claims, loads, and the cleaning between jobs.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "backend/backend.h"
#include "config/config.h"
#include "process/process.h"
#include "sfpgad/board/board_health.h"
#include "sfpgad/board/device_access.h"
#include "sfpgad/board/device_node.h"
#include "sfpgad/board/ledger.h"
#include "sfpgad/log.h"

namespace sfpga {

class LocalBoard {
 public:
  // What it needs of its node. Only the last is called with a lock of the books held.
  struct Neighbourhood {
    std::function<void()> on_new_devices;
    std::function<DeviceNodes(Part)> exclusive_devices;
    std::function<Status(BoardAccess)> set_access;
  };

  // `state_dir` is the node's, and has the folders `ledger` and `faults`.
  LocalBoard(BoardContext context, const Path &state_dir, Neighbourhood node);

  const Board &board() const { return context_.board; }
  BoardHealth &health() { return health_; }
  BoardMetrics &metrics() { return metrics_; }
  // Between these two, a thread cleans what jobs have left, and probes every so often.
  // `await_off_channel` waits until a unit has left its last job's channel, and tells if it has.
  void start_upkeep(std::function<bool(const std::string &unit)> await_off_channel);
  void stop_upkeep() { upkeep_ = {}; }
  // Those that wait for that thread or are being cleaned.
  Strings units_cleaning();
  // To be called every so often. For each of those, when a call first found this cleaning.
  std::map<std::string, Clock::time_point> cleanings_seen_since(Clock::time_point now);
  // Whether the hardware has been at one operation since then.
  bool is_working_since(Clock::time_point then) const {
    return is_working_ && working_since_.load() <= then;
  }

  // From then on, a node that it creates under new numbers is root's alone.
  void seal_new_devices() { seals_new_devices_ = true; }

  // Finds the board's devices and creates their nodes. Neither waits for the hardware.
  Result<BoardState> probe();
  // The same, followed by `on_new_devices` unless jobs have been told of these.
  Result<BoardState> observe();
  // The same, and has idle parts cleaned of which the driver complains.
  void look_for_faults();
  // Looks only for the cables, which come and go without a job. Then as above.
  void observe_extra_devices();

  // While the board does not answer: the nodes that the kernel has for it and devices() lacks.
  DeviceNodes unlisted_devices();
  // As the last probe found them, or the last that succeeded.
  BoardDevices devices();
  void recall(const BoardDevices &devices);
  // What it had before the last reboot.
  void recall_paths(const Strings &paths);
  // Once the inventory and the views of running steps have these.
  void note_published(const BoardDevices &devices);

  std::vector<Owner> owners_overlapping(Part part);
  // Can be repeated. A part that its last job left dirty is closed, also to its new owner's
  // processes, until it is clean.
  Status claim(Part part, const Owner &owner);
  // To be called every so often: udev sets the mode of a node that a reset has made anew.
  void keep_modes();
  // For a running job that the ledger may have lost.
  void readmit(Part part, const Owner &owner);
  // Never waits for the hardware: a slow epilog would idle the whole node.
  void release(std::uint32_t job_id);
  // For a part that a job was given and never claimed, or no longer.
  void distrust(Part part);
  // After a copy has found no room.
  void check_disk();
  // For a claim that was never used, or that ends with clean().
  void withdraw(Part part, const JobRun &job);

  // The rest are for a part that the job holds. A state that they give is the board's afterwards.

  // Before make_ready(): spares the part its blanking, if the design that is in it may stay for
  // this job, or until `design` is loaded over it.
  void take_over_design(Part part, const Owner &owner, const Design &design);
  // Whether the part still has that design, and these loads would change nothing.
  bool has_design(Part part, const JobRun &job, const Loads &loads);
  // After the loads at a job's start, done or skipped. Any later one forgets the design.
  void keep_design(Part part, const Owner &owner, const Design &design, const Loads &loads,
                   const BoardState &state);

  // Cleans it unless it is as the last cleaning left it. Only then does it wait for the hardware.
  Result<BoardState> make_ready(Part part, const JobRun &job);
  Result<BoardState> clean(Part part, const JobRun &job);
  // After a load that failed: if the part is not sound now, cleaning tells whether the design was
  // the cause. Fails if it was not.
  Status check_after_failure(Part part, const JobRun &job);
  Status check(const Loads &loads, const std::string &label) const;
  Result<BoardState> load(Part part, const JobRun &job, const Loads &loads,
                          const std::string &label);
  Result<BoardState> reset(Part part, const JobRun &job);
  // For the whole board. `fields` are added to the board's own.
  Result<BoardState> run(const SiteAction &action, const JobRun &job, Fields fields,
                         std::string &output);

 private:
  class HardwareTurn {
   public:
    explicit HardwareTurn(LocalBoard &board) : lock_(board.hardware_mutex_), board_(board) {
      board_.working_since_ = Clock::now();
      board_.is_working_ = true;
    }
    ~HardwareTurn() { board_.is_working_ = false; }

   private:
    std::scoped_lock<std::mutex> lock_;
    LocalBoard &board_;
  };

  Status check_held(Part part, const JobRun &job);
  void note_state_of_disk();

  // In board_devices.cc, with the public ones that probe.
  Status close(Part part);
  Status reopen(Part part);
  void set_modes();
  Status make_devices(const std::optional<DeviceNodes> &known);
  DeviceNodes closed_devices() const;
  Status check_may_lend(const DeviceNode &node, const Owner &owner);
  void lend_devices();
  BoardAccess access() const;
  void follow_owners();
  bool is_being_reset() const;
  bool may_be_away();
  void note_shell(const Strings &shell);
  void publish_if_new();
  void note_is_back();
  void find_extra_devices();
  DeviceNodes devices_without_probe() const;
  Result<BoardState> observe_after(const std::string &what, const Status &done);

  // In board_cleaning.cc, with the public ones about the upkeep.
  std::vector<Part> cleanable_parts();
  std::vector<Part> parts_cleaning();
  void note_cleaned(Part part);
  std::optional<Part> cleaning_before(Part part);
  bool is_as_cleaned(Part part, const BoardState &state);
  Result<BoardState> clean_now(Part part);
  Result<BoardState> clean_or_rebind(Part part);
  Result<BoardState> clean_or_restore(Part part);
  bool may_restore(Part part) const;
  Strings shell_to_restore();
  void check_kept_shell(std::unique_lock<std::mutex> &books);
  void clean_released_parts(std::unique_lock<std::mutex> &books);
  void keep_up(const std::stop_token &stop);

  // In board_rebinding.cc.
  void note_stuck_parts(const BoardState &state);
  bool is_stuck(Part part);
  bool has_other_jobs(Part part) const;
  Status rebind_if_stuck(Part part, InUse in_use);
  void hold_back_idle_regions();
  void mend_stuck_parts(std::unique_lock<std::mutex> &books);

  // In board_reuse.cc, with the three public ones that are about a design.
  std::optional<KeptDesign> kept_design_in(Part part);
  void forget_design(Part part);
  std::optional<JobRun> await_quiet_design(Part part);
  Status wipe_around_design(Part part, bool scrubs);
  Clock::time_point end_of_keeping() const;
  void give_up_idle_designs();

  const BoardContext context_;
  const Neighbourhood node_;
  const Path state_dir_;
  BoardMetrics metrics_;
  BoardHealth health_;
  std::function<bool(const std::string &)> await_off_channel_;
  std::atomic<bool> seals_new_devices_ = false;

  // Held for as long as the hardware works. Taken before the others, never after.
  std::mutex hardware_mutex_;
  std::atomic<bool> is_working_ = false;  // While that is held.
  std::atomic<Clock::time_point> working_since_;
  // So that an older probe never overwrites a newer one. Taken before `books_mutex_`.
  std::mutex probe_mutex_;

  std::mutex books_mutex_;
  Ledger ledger_;
  BoardDevices devices_;
  BoardDevices published_;
  Strings former_paths_;
  std::map<dev_t, Ticks> published_at_;  // Since when each of those has been this board's.
  std::map<dev_t, std::pair<JobRun, Clock::time_point>> refused_loans_;
  std::optional<Clock::time_point> offline_since_;
  Strings last_shell_;
  ErrorLog lending_errors_{"an ssh session cannot open its job's device"};
  ErrorLog access_errors_{"the kernel's filter on devices is out of date"};
  std::set<Part> closed_parts_;
  std::set<Part> stuck_parts_;  // Those that only binding the driver again can mend.
  std::atomic<bool> is_rebinding_ = false;
  Clock::time_point next_mending_;
  std::optional<Part> being_cleaned_;
  std::map<Part, Clock::time_point> cleaning_since_;
  bool cleaning_due_ = true;
  std::uint64_t releases_ = 0;
  std::condition_variable_any cleaning_due_changed_;

  std::jthread upkeep_;
};

}  // namespace sfpga
