// SPDX-License-Identifier: GPL-2.0-or-later
// The jobs that have slots on this node, and what each was given there.
//
// A job's extern step writes its record, on each of its nodes. The epilog takes all of it back, or
// sfpgad does if no epilog comes. Neither needs the other, as other nodes can clean the slots.
#pragma once

#include "confine/address_programs.h"
#include "model/inventory.h"
#include "process/process.h"
#include "records/allocation.h"

namespace sfpga {

struct SlotUser {
  JobRun job;
  ProcessIdentity extern_step;
  std::string cgroup;  // This comes from job_cgroup_of().
  std::vector<Slot> slots;
  std::vector<AddressKey> addresses = {};
  std::uint64_t cgroup_id = 0;  // The addresses are open for this cgroup, unless it is 0.
  // Slurm's cgroup v1 has no hooks for sockets, so there the tasks join this cgroup2 folder too.
  std::string own_cgroup = {};
  bool is_stuck = false;  // The job has ended, and one of its processes does not die.
  uid_t opened_for = 0;   // The slots' devices are open for this user, unless it is 0.
};

std::vector<SlotUser> slot_users(const Path &agent_dir);
Status save_slot_user(const Path &agent_dir, const SlotUser &user);
Status forget_slot_user(const Path &agent_dir, const JobRun &job);
// Takes the lock that a new record and a release both need.
Result<FileDescriptor> lock_slot_users(const Path &agent_dir);

// The extern step calls this once it is in its cgroup. It fails unless the slots' addresses are
// closed, and opens nothing.
Result<SlotUser> add_slot_user(const Path &agent_dir, const JobRun &job,
                               const std::vector<Slot> &slots);
// Opens the slots to the job, once they are clean and loaded.
Status open_slots(const Path &agent_dir, SlotUser &user, uid_t uid);
// Sets the device filter's rules from `users`, which must be all the records. It needs the lock.
Status filter_slot_devices(const Path &agent_dir, const std::vector<SlotUser> &users);
// slurmd calls this when the filters may be new.
Status open_slots_again(const Path &agent_dir);
// Moves the calling task, which must still be root, into SlotUser::own_cgroup.
Status join_cgroup(const Path &own_cgroup);
// Removes the cgroup. The processes of a job that Slurm has given up go back to the top.
void leave_cgroup(const Path &own_cgroup);

// Closes a job's slots to it, and kills what it has left. That can block, so it is done by
// `sfpgad --releaser`. An empty `sfpgad` is this very program.
inline constexpr std::string_view releaser_option = "--releaser";
inline constexpr unsigned releaser_version = 1;
Status release_slot_user(const Path &sfpgad, const Path &agent_dir, const JobRun &job);

}  // namespace sfpga
