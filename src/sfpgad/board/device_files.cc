// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/device_files.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <functional>

#include "confine/closed_devices.h"
#include "sfpgad/board/device_node.h"

namespace sfpga {
namespace {

dev_t numbers_of(const DeviceNode &node) { return makedev(node.major_number, node.minor_number); }

}  // namespace

BoardDevices DeviceFiles::devices() {
  const std::scoped_lock lock(mutex_);
  return devices_;
}

void DeviceFiles::recall(const BoardDevices &devices, const Strings &former_paths) {
  const std::scoped_lock lock(mutex_);
  devices_ = devices;
  former_paths_ = former_paths;
}

Result<BoardState> DeviceFiles::take_probe(Result<BoardState> state) {
  const Board &board = context_.board;
  const std::scoped_lock lock(mutex_);
  const auto known = seals_new_devices_ ? std::optional(devices_.all()) : std::nullopt;
  // A board that does not answer keeps its last known devices, so that they stay denied to jobs.
  if (state) {
    state->devices.extra = devices_.extra;
    devices_ = with_last_known(state->devices, devices_);
  }
  if (!devices_.is_offline) offline_since_.reset();
  if (devices_.is_offline && !offline_since_) offline_since_ = Clock::now();
  // The site may list a cable that the driver has, and that is otherwise closed.
  const auto is_extra = [this](const DeviceNode &node) {
    return contains(paths_of(devices_.extra.nodes), node.path);
  };
  std::erase_if(devices_.management, is_extra);
  std::erase_if(devices_.for_runtime, is_extra);
  std::erase_if(devices_.whole, is_extra);
  devices_.address = board.address;

  if (state && !devices_.error.empty()) state = fail("{}", devices_.error);
  if (const Status made = state ? make_devices(known) : Status{}; !made)
    state = Failure(made.error());
  state = within(fmt::format("board {} at {}", board.name, board.address), std::move(state));
  devices_.error = error_of(state);
  append(devices_.management, devices_without_probe());
  follow_owners();
  log_if_failed(close_devices(closed_devices()));
  return state;
}

void DeviceFiles::take_extra_devices(const ExtraDevices &extra) {
  const std::scoped_lock lock(mutex_);
  devices_.extra = extra;
}

bool DeviceFiles::is_briefly_offline() {
  const std::scoped_lock lock(mutex_);
  const auto longest = std::chrono::seconds(context_.board.model.clean_timeout_s);
  return offline_since_ && Clock::now() < *offline_since_ + longest;
}

DeviceNodes DeviceFiles::unlisted_devices() {
  const std::scoped_lock lock(mutex_);
  return devices_without_probe();
}

bool DeviceFiles::is_published() {
  const std::scoped_lock lock(mutex_);
  // A publication that is under way may be about to take away a device that is back.
  return devices_ == published_ && devices_ == being_published_;
}

BoardDevices DeviceFiles::begin_publishing() {
  const std::scoped_lock lock(mutex_);
  being_published_ = devices_;
  return devices_;
}

void DeviceFiles::note_published(const BoardDevices &devices) {
  const std::scoped_lock lock(mutex_);
  published_ = devices;
  decltype(published_at_) moments;
  for (const DeviceNode &node : devices.on_card(whole_board)) {
    const auto numbers = numbers_of(node);
    moments[numbers] = published_at_.contains(numbers) ? published_at_[numbers] : ticks_now();
  }
  published_at_ = std::move(moments);
  follow_owners();
}

void DeviceFiles::follow(PartUses uses) {
  const std::scoped_lock lock(mutex_);
  uses_ = std::move(uses);
  follow_owners();
  // udev sets the mode of a device node that a reset has made anew.
  log_if_failed(close_devices(closed_devices()));
}

Status DeviceFiles::close(Part part, PartUses uses) {
  const std::scoped_lock lock(mutex_);
  uses_ = std::move(uses);
  closed_parts_.insert(part);
  follow_owners();  // A closed device would keep its loan until it is reopened.
  return close_devices(devices_.still_of_part(part));
}

Status DeviceFiles::reopen(Part part, PartUses uses) {
  const std::scoped_lock lock(mutex_);
  uses_ = std::move(uses);
  std::erase_if(closed_parts_, [part](Part closed) { return parts_overlap(closed, part); });
  TRY(reopen_devices(devices_.still_of_part(part)));
  lend_devices();
  TRY(lend_files());
  return access_.set(index_, access());
}

// The cgroups of running steps deny only the numbers that were `known`.
Status DeviceFiles::make_devices(const std::optional<DeviceNodes> &known) {
  const Strings closed = paths_of(closed_devices());
  for (DeviceNode node : devices_.all()) {
    if (contains(closed, node.path)) node.mode = 0;
    if (known && !contains(*known, node)) node.mode = 0600;
    TRY(ensure_device_node(node));
  }
  for (const DeviceNode &node : devices_.offline_source.empty() ? DeviceNodes{} : devices_.whole) {
    if (Path(node.path).parent_path() != context_.board.model.host.dev) TRY(keep_folder_of(node));
  }
  return {};
}

// A driver and udev make a board's device nodes whether or not it answers us, and those must be
// denied to jobs too.
DeviceNodes DeviceFiles::devices_without_probe() const {
  if (devices_.error.empty() || devices_.is_offline) return {};
  const DeviceNodes known = devices_.all();
  return filtered(make_backend(context_)->devices_unprobed(former_paths_), [&known](auto &node) {
    return std::ranges::none_of(known, [&node](const DeviceNode &other) {
      return other.path == node.path && has_same_numbers(other, node);
    });
  });
}

DeviceNodes DeviceFiles::closed_devices() const {
  return flattened(closed_parts_, [this](Part part) { return devices_.still_of_part(part); });
}

// An ACL admits all of a user's jobs, and the cgroup of one that is older than the device's numbers
// does not deny those. Such a job may run for days, so a refusal is remembered for a while.
Status DeviceFiles::check_may_lend(const DeviceNode &node, const Owner &owner) {
  auto &[job, until] = refused_loans_[numbers_of(node)];
  if (job != owner.job || Clock::now() >= until) {
    if (!has_job_older_than(published_at_.at(numbers_of(node)), owner.uid, owner.process))
      return {};
    job = owner.job;
    until = Clock::now() + std::chrono::seconds(10);
  }
  return fail("{} has numbers that an older job, which may be of the same user, is not denied",
              node.path);
}

void DeviceFiles::lend_devices() {
  if (!seals_new_devices_) return;
  std::map<std::string, Owner> owners;
  for (const auto &[part, use] : uses_) {
    if (is_internal_job(use.owner.job) || use.was_left_dirty || !is_alive(use.owner.process))
      continue;
    for (const DeviceNode &node : devices_.on_card(part)) {
      if (published_at_.contains(numbers_of(node))) owners[node.path] = use.owner;
    }
  }
  for (const DeviceNode &node : closed_devices()) owners.erase(node.path);
  Status lent;
  for (const DeviceNode &node : devices_.on_card(whole_board)) {
    const auto owner = owners.find(node.path);
    const auto user = owner != owners.end() ? std::optional(owner->second.uid) : std::nullopt;
    Status done = lend_device_node(node, context_.board.address, user,
                                   [&] { return check_may_lend(node, owner->second); });
    if (!done) lent = std::move(done);
  }
  lending_errors_.note(lent);
}

// A file that the kernel has made anew stays root's until the other jobs' views have it covered.
Status DeviceFiles::lend_files() {
  const auto use = uses_.find(whole_board);
  const bool is_open = use != uses_.end() && !is_internal_job(use->second.owner.job) &&
                       !use->second.was_left_dirty && closed_parts_.empty();
  for (const DeviceNode &file : devices_.files)
    TRY(give_file(file, is_open && contains(published_.files, file) ? use->second.owner.uid : 0));
  return {};
}

BoardAccess DeviceFiles::access() const {
  BoardAccess access{rules_for(devices_.all()), {}, {}};
  if (devices_.error.empty()) {
    access.certain = rules_for(devices_.on_card(whole_board));
    access.certain.merge(rules_for(devices_.management));
    access.certain.merge(rules_for(devices_.for_runtime));
    if (context_.board.model.can.runs_a_loader)
      access.opened = rules_for(devices_.whole, loader_uid);
  }
  for (const auto &[part, use] : uses_) {
    if (std::ranges::any_of(closed_parts_, std::bind_front(parts_overlap, part))) continue;
    DeviceNodes nodes = devices_.of_part(part);
    // After a restart only the devices' mode tells whether the job runs or still waits for them.
    if (use.needs_cleaning)
      std::erase_if(nodes, [](const DeviceNode &node) { return mode_of_device(node.path) == 0U; });
    access.opened.merge(rules_for(nodes, use.owner.uid));
  }
  return access;
}

void DeviceFiles::follow_owners() {
  lend_devices();
  file_errors_.note(lend_files());
  access_errors_.note(access_.set(index_, access()));
}

}  // namespace sfpga
