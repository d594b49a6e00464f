// SPDX-License-Identifier: GPL-2.0-or-later
// `sfpgad --releaser`: the child's side of release_slot_user().
#include "sfpgad/pool/pool_agent.h"

#include <unistd.h>

#include "confine/address_filter.h"
#include "confine/device_view.h"
#include "confine/slot_users.h"
#include "process/child.h"
#include "records/json.h"
#include "sfpgad/hardware/leftovers.h"

namespace sfpga {
namespace {

constexpr unsigned kill_timeout_s = 5;

// A site may list one device for several slots.
DeviceNodes exclusive_devices(const SlotUser &user, const std::vector<SlotUser> &all) {
  DeviceNodes nodes = devices_of(user.slots);
  for (const SlotUser &other : all) {
    if (other.job != user.job) nodes = without_numbers_of(nodes, devices_of(other.slots));
  }
  return nodes;
}

Status cut_off(const SlotUser &user, const std::vector<SlotUser> &all) {
  if (user.cgroup_id != 0) TRY(take_back_addresses(user.cgroup_id));
  // Only ending a task takes its own device nodes and mounts from it.
  const auto has_files = [](const Slot &slot) {
    return !slot.devices.empty() || !slot.mounts.empty();
  };
  if (is_alive(user.extern_step) && std::ranges::any_of(user.slots, has_files))
    TRY(end_tasks(user.cgroup));
  TRY(end_strays(user.cgroup));
  TRY(end_holders(exclusive_devices(user, all), kill_timeout_s));
  if (!user.own_cgroup.empty()) leave_cgroup(user.own_cgroup);
  return {};
}

Status release(std::string_view request) {
  const auto [agent_dir, job] = TRY(
      decode_document<std::pair<std::string, JobRun>>("the request", releaser_version, request));
  const FileDescriptor lock = TRY(lock_slot_users(agent_dir));
  std::vector<SlotUser> all = slot_users(agent_dir);
  const auto user = std::ranges::find(all, job, &SlotUser::job);
  if (user == all.end()) return {};
  user->opened_for = 0;
  const Status is_closed = filter_slot_devices(agent_dir, all);
  Status is_cut_off = cut_off(*user, all);
  if (is_cut_off) is_cut_off = is_closed;
  if (is_cut_off) return forget_slot_user(agent_dir, job);
  user->is_stuck = true;
  TRY(save_slot_user(agent_dir, *user));
  return is_cut_off;
}

}  // namespace

int serve_slot_release() {
  return answer_parent([](const Message &request) {
    return encode_document(releaser_version, error_of(release(request.text)));
  });
}

}  // namespace sfpga
