// SPDX-License-Identifier: GPL-2.0-or-later
// The jobs that have slots on this node, and what each was given there.
//
// A job's extern step writes its record, on each of its nodes. The epilog takes all of it back, or
// sfpgad if that does not come. Neither needs the other, as other nodes can clean the slots.
#pragma once

#include "confine/address_programs.h"
#include "model/inventory.h"
#include "process/process.h"
#include "records/allocation.h"

namespace sfpga {

struct SlotUser {
  JobRun job;
  ProcessIdentity extern_step;
  std::string cgroup;  // As job_cgroup_of() gives it.
  std::vector<Slot> slots;
  std::vector<AddressKey> addresses = {};
  std::uint64_t cgroup_id = 0;  // For which those are open, or 0.
  // Slurm's cgroup v1 has no hooks for sockets, so there its tasks join this cgroup2 folder too.
  std::string own_cgroup = {};
  bool is_stuck = false;  // It has ended, and a process of it does not die.
  uid_t opened_for = 0;   // The user for whom the slots' devices are open, or 0.
};

std::vector<SlotUser> slot_users(const Path &agent_dir);
Status save_slot_user(const Path &agent_dir, const SlotUser &user);
Status forget_slot_user(const Path &agent_dir, const JobRun &job);
// To be held for a new record, and for a release.
Result<FileDescriptor> lock_slot_users(const Path &agent_dir);

// For the extern step, once it is in its cgroup. The slots stay closed, and it fails unless they
// are.
Result<SlotUser> add_slot_user(const Path &agent_dir, const JobRun &job,
                               const std::vector<Slot> &slots);
// Once they are clean and loaded.
Status open_slots(const Path &agent_dir, SlotUser &user, uid_t uid);
// Has the kernel's filter on devices follow these, which are all the records. It needs the lock.
Status filter_slot_devices(const Path &agent_dir, const std::vector<SlotUser> &users);
// For slurmd, when the filters may be new.
Status open_slots_again(const Path &agent_dir);
// For a task that is still root.
Status join_cgroup(const Path &own_cgroup);
// Removes it. The processes of a job that Slurm has given up go back to the top.
void leave_cgroup(const Path &own_cgroup);

// Closes a job's slots to it, and kills what it has left. That can block, so it is done by
// `sfpgad --releaser`. An empty `sfpgad` is this very program.
inline constexpr std::string_view releaser_option = "--releaser";
inline constexpr unsigned releaser_version = 1;
Status release_slot_user(const Path &sfpgad, const Path &agent_dir, const JobRun &job);

}  // namespace sfpga
