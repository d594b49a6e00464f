// SPDX-License-Identifier: GPL-2.0-or-later
// One board's device nodes in /dev: it creates them, closes those of a part that is not clean, and
// opens them for the part's owner.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "backend/backend.h"
#include "sfpgad/board/device_access.h"
#include "sfpgad/board/ledger.h"
#include "sfpgad/log.h"

namespace sfpga {

// What the device nodes need to know of the ledger.
struct PartUse {
  Owner owner;
  bool was_left_dirty = false;
  bool needs_cleaning = false;
};
using PartUses = std::map<Part, PartUse>;

// The device files are safe to call from many threads.
class DeviceFiles {
 public:
  // `index` is the board's number in `access`.
  DeviceFiles(const BoardContext &context, DeviceAccess &access, std::size_t index)
      : context_(context), access_(access), index_(index), devices_(unprobed(context.board)) {}

  // Gives the devices as the last probe found them, or the last probe that succeeded.
  BoardDevices devices();
  // Takes what an earlier sfpgad knew: its devices, and their paths before the last reboot.
  void recall(const BoardDevices &devices, const Strings &former_paths);
  // Creates the device nodes that a probe has found. Gives the state with the cables added, or why
  // the board cannot be used.
  Result<BoardState> take_probe(Result<BoardState> state);
  void take_extra_devices(const ExtraDevices &extra);
  // Tells whether the board is offline, as during a reset, and has not been so for too long.
  bool is_briefly_offline();
  // Gives the device nodes of a silent board that the kernel has and devices() lacks.
  DeviceNodes unlisted_devices();

  // Tells whether the inventory and the views of running steps have the present devices.
  bool is_published();
  BoardDevices begin_publishing();
  void note_published(const BoardDevices &devices);
  // From now on, a device node that is created under new numbers is root's alone.
  void seal_new_devices() { seals_new_devices_ = true; }

  // Only UnitStates calls these, under its lock, so that no older `uses` follow newer ones. The
  // first touches no device, and is for the time before the first probe.
  void start_with(PartUses uses) { uses_ = std::move(uses); }
  void follow(PartUses uses);
  Status close(Part part, PartUses uses);
  Status reopen(Part part, PartUses uses);

 private:
  // The caller of these holds `mutex_`.
  Status make_devices(const std::optional<DeviceNodes> &known);
  DeviceNodes devices_without_probe() const;
  DeviceNodes closed_devices() const;
  Status check_may_lend(const DeviceNode &node, const Owner &owner);
  void lend_devices();
  Status lend_files();
  BoardAccess access() const;
  void follow_owners();

  const BoardContext &context_;
  DeviceAccess &access_;
  const std::size_t index_;
  std::atomic<bool> seals_new_devices_ = false;

  std::mutex mutex_;
  BoardDevices devices_;
  BoardDevices being_published_;
  BoardDevices published_;
  Strings former_paths_;
  std::map<dev_t, Ticks> published_at_;  // Since then each of those numbers has been this board's.
  std::optional<Clock::time_point> offline_since_;
  PartUses uses_;
  std::set<Part> closed_parts_;
  std::map<dev_t, std::pair<JobRun, Clock::time_point>> refused_loans_;
  ErrorLog lending_errors_{"an ssh session cannot open its job's device"};
  ErrorLog file_errors_{"a board's files do not follow its owner"};
  ErrorLog access_errors_{"the kernel's filter on devices is out of date"};
};

}  // namespace sfpga
