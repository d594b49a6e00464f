// SPDX-License-Identifier: GPL-2.0-or-later
#include "confine/slot_users.h"

#include <fcntl.h>
#include <unistd.h>

#include "confine/address_filter.h"
#include "confine/closed_devices.h"
#include "confine/device_filter.h"
#include "confine/device_view.h"
#include "process/child.h"
#include "records/json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AddressKey, address, port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SlotUser, job, extern_step, cgroup, slots,
                                                addresses, cgroup_id, own_cgroup, is_stuck,
                                                opened_for)

namespace {

constexpr unsigned slot_user_version = 1;

Path folder_in(const Path &agent_dir) { return agent_dir / "slot-users"; }

std::string name_of(const JobRun &job) { return fmt::format("{}-{}", job.id, job.started); }

// Gives the cgroup2 folder that all the job's tasks are in or below, and makes one if need be.
Result<Path> unified_cgroup_of(const Path &agent_dir, SlotUser &user) {
  const Path top = TRY(unified_cgroup_root());
  const std::string unified = Thread::main_of(getpid()).unified_cgroup();
  if (unified.starts_with(user.cgroup)) return top / Path(user.cgroup).relative_path();
  user.own_cgroup = top / own_cgroup_name /
                    fmt::format("{}-job-{}", agent_dir.filename().native(), name_of(user.job));
  TRY(make_directories(Path(user.own_cgroup).parent_path(), 0711));
  TRY(make_directories(user.own_cgroup, 0755));
  return Path(user.own_cgroup);
}

}  // namespace

std::vector<SlotUser> slot_users(const Path &agent_dir) {
  std::vector<SlotUser> users;
  for (const Path &file : list_folder(folder_in(agent_dir))) {
    const auto user =
        decode_document<SlotUser>(file.native(), slot_user_version, read_file(file).value_or(""));
    if (user && file.filename() == name_of(user->job)) users.push_back(*user);
  }
  return users;
}

Status save_slot_user(const Path &agent_dir, const SlotUser &user) {
  return replace_file(folder_in(agent_dir) / name_of(user.job),
                      encode_document(slot_user_version, user), 0600, Durability::until_reboot);
}

Status forget_slot_user(const Path &agent_dir, const JobRun &job) {
  return remove_tree(folder_in(agent_dir) / name_of(job));
}

Result<FileDescriptor> lock_slot_users(const Path &agent_dir) {
  TRY(make_directories(agent_dir, 0755));
  TRY(make_directories(folder_in(agent_dir), 0700));
  return lock_folder(folder_in(agent_dir));
}

Result<SlotUser> add_slot_user(const Path &agent_dir, const JobRun &job,
                               const std::vector<Slot> &slots) {
  const auto addresses = TRY(addresses_to_open(slots));
  const ProcessIdentity extern_step = TRY(identify_process(getpid()));
  SlotUser user{job, extern_step, "", slots, addresses};
  TRY(check_are_closed(user.addresses));
  user.cgroup = job_cgroup_of(user.extern_step);
  if (user.cgroup.empty()) return fail("the job's extern step is in no cgroup of the job's");
  const FileDescriptor lock = TRY(lock_slot_users(agent_dir));
  TRY(save_slot_user(agent_dir, user));
  TRY(filter_slot_devices(agent_dir, slot_users(agent_dir)));
  return user;
}

Status open_slots(const Path &agent_dir, SlotUser &user, uid_t uid) {
  const FileDescriptor lock = TRY(lock_slot_users(agent_dir));
  if (!path_exists(folder_in(agent_dir) / name_of(user.job)))
    return fail("Slurm has given up the job");
  TRY(reopen_devices(devices_of(user.slots)));
  user.opened_for = uid;
  if (!user.addresses.empty())
    user.cgroup_id = TRY(cgroup_id(TRY(unified_cgroup_of(agent_dir, user))));
  TRY(save_slot_user(agent_dir, user));
  TRY(filter_slot_devices(agent_dir, slot_users(agent_dir)));
  return user.addresses.empty() ? Status{} : open_addresses(user.addresses, user.cgroup_id);
}

Status filter_slot_devices(const Path &agent_dir, const std::vector<SlotUser> &users) {
  DeviceRules rules;
  for (const SlotUser &user : users) {
    const DeviceNodes devices = devices_of(user.slots);
    // slurmd has closed only the devices that were there when it started.
    rules.merge(rules_for(devices));
    if (user.extern_step.boot_id == current_boot())
      rules.merge(rules_for(devices, user.opened_for));
  }
  return set_device_rules(agent_dir.filename(), RuleSource::slot_users, rules);
}

Status open_slots_again(const Path &agent_dir) {
  if (slot_users(agent_dir).empty()) return {};
  const FileDescriptor lock = TRY(lock_slot_users(agent_dir));
  for (const SlotUser &user : slot_users(agent_dir)) {
    // The cgroup id of a record that has outlasted a reboot may be anyone's.
    if (user.cgroup_id != 0 && is_alive(user.extern_step))
      TRY(open_addresses(user.addresses, user.cgroup_id));
  }
  return filter_slot_devices(agent_dir, slot_users(agent_dir));
}

Status join_cgroup(const Path &own_cgroup) {
  const FileDescriptor members = TRY(open_file(own_cgroup / "cgroup.procs", O_WRONLY));
  return within("cannot join " + own_cgroup.native(), write_all(members.get(), "0"));
}

void leave_cgroup(const Path &own_cgroup) {
  const auto top = open_file(own_cgroup / "../../cgroup.procs", O_WRONLY);
  for (const std::string &pid : split(read_file(own_cgroup / "cgroup.procs").value_or(""), "\n")) {
    if (top && !pid.empty()) static_cast<void>(write_all(top->get(), pid));
  }
  rmdir(own_cgroup.c_str());
}

Status release_slot_user(const Path &sfpgad, const Path &agent_dir, const JobRun &job) {
  const std::string reply =
      TRY(ask_child(sfpgad.empty() ? own_binary : sfpgad, {"sfpgad", std::string(releaser_option)},
                    encode_document(releaser_version, std::pair(agent_dir.native(), job)), {},
                    std::chrono::seconds(60)));
  const auto error = TRY(decode_document<std::string>("the reply", releaser_version, reply));
  if (!error.empty()) return fail("job {}: {}", job.id, error);
  return {};
}

}  // namespace sfpga
