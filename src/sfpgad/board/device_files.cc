// SPDX-License-Identifier: GPL-2.0-or-later
// How a LocalBoard finds its board's device nodes, closes those of a part that is not clean, and
// opens them for the part's owner.
#include <sys/sysmacros.h>

#include "confine/closed_devices.h"
#include "sfpgad/board/local_board.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

dev_t numbers_of(const DeviceNode &node) { return makedev(node.major_number, node.minor_number); }

}  // namespace

Result<BoardState> LocalBoard::probe() {
  const std::scoped_lock probing(probe_mutex_);
  const bool was_working = is_working_;
  Result<BoardState> state = worker::probe(context_);
  find_extra_devices();
  const std::scoped_lock lock(books_mutex_);
  const auto known = seals_new_devices_ ? std::optional(devices_.all()) : std::nullopt;
  const std::string last_error = devices_.error;
  // A board that does not answer keeps its last known devices, so that they stay denied to jobs.
  if (state) {
    state->devices.extra = devices_.extra;
    devices_ = with_last_known(state->devices, devices_);
    note_stuck_parts(*state);
  }
  if (!devices_.is_offline) offline_since_.reset();
  if (devices_.is_offline && !offline_since_) offline_since_ = Clock::now();
  // The site may list a cable that the driver has, and that is otherwise closed.
  const auto is_extra = [this](const DeviceNode &node) {
    return contains(paths_of(devices_.extra.nodes), node.path);
  };
  std::erase_if(devices_.management, is_extra);
  std::erase_if(devices_.whole, is_extra);
  devices_.address = board().address;
  if (state && !devices_.error.empty()) state = fail("{}", devices_.error);
  if (const Status made = state ? make_devices(known) : Status{}; !made)
    state = Failure(made.error());
  state = within(fmt::format("board {} at {}", board().name, board().address), std::move(state));
  devices_.error = state ? "" : state.error().message;
  append(devices_.management, devices_without_probe());
  set_modes();
  if (!state && devices_.error != last_error && !is_being_reset())
    log_line("error: {}", devices_.error);
  metrics_.note_probe(state);
  if (state) note_shell(state->shell.names);
  if (health_.note_probe(state, was_working || may_be_away())) note_is_back();
  return state;
}

// The caller of these four holds `books_mutex_`. The cgroups of running steps deny only the numbers
// that were `known`.
Status LocalBoard::make_devices(const std::optional<DeviceNodes> &known) {
  const Strings closed = paths_of(closed_devices());
  for (DeviceNode node : devices_.all()) {
    if (contains(closed, node.path)) node.mode = 0;
    if (known && !contains(*known, node)) node.mode = 0600;
    TRY(ensure_device_node(node));
  }
  for (const DeviceNode &node : devices_.offline_source.empty() ? DeviceNodes{} : devices_.whole) {
    if (Path(node.path).parent_path() != board().model.host.dev) TRY(keep_folder_of(node));
  }
  return {};
}

// By us, by its job or by its driver. It is no fault unless it lasts.
bool LocalBoard::is_being_reset() const {
  const auto longest = std::chrono::seconds(board().model.clean_timeout_s);
  return is_rebinding_ || (offline_since_ && Clock::now() < *offline_since_ + longest);
}

// An owner with a cable can take the board off the bus, and it is restored after that job.
bool LocalBoard::may_be_away() {
  const bool is_owners = !ledger_.owners_overlapping(whole_board).empty() ||
                         !ledger_.awaiting_cleaning().empty() || ledger_.awaits_shell_check();
  return is_working_ || is_being_reset() || (may_restore(whole_board) && is_owners);
}

// A cleaning may have failed for want of the right shell, as before a two-stage shell is whole.
void LocalBoard::note_shell(const Strings &shell) {
  const Strings last = std::exchange(last_shell_, shell);
  if (!is_working_ && !last.empty() && last != shell &&
      health_.clear(whole_board, FaultKind::cleaning))
    note_is_back();
}

// The caller holds `books_mutex_`. Nobody knows what happened to the board meanwhile.
void LocalBoard::note_is_back() {
  for (const Part part : covered_parts(whole_board, region_count(board()))) {
    if (ledger_.mark_dirty_if_idle(part) && part == whole_board) break;
  }
  log_if_failed(ledger_.save());
  cleaning_due_ = true;
  cleaning_due_changed_.notify_one();
}

Result<BoardState> LocalBoard::observe() {
  Result<BoardState> state = probe();
  publish_if_new();
  return state;
}

// Another thread may have seen the change first, and still be publishing it.
void LocalBoard::publish_if_new() {
  std::unique_lock lock(books_mutex_);
  if (devices_ == published_) return;
  lock.unlock();
  node_.on_new_devices();
}

void LocalBoard::note_published(const BoardDevices &devices) {
  const std::scoped_lock lock(books_mutex_);
  published_ = devices;
  decltype(published_at_) moments;
  for (const DeviceNode &node : devices.on_card(whole_board)) {
    const auto numbers = numbers_of(node);
    moments[numbers] = published_at_.contains(numbers) ? published_at_[numbers] : ticks_now();
  }
  published_at_ = std::move(moments);
  follow_owners();
}

// Work that failed half way can have changed the devices too.
Result<BoardState> LocalBoard::observe_after(const std::string &what, const Status &done) {
  Result<BoardState> state = observe();
  TRY(within(what, done));
  return within(what, std::move(state));
}

void LocalBoard::observe_extra_devices() {
  {
    const std::scoped_lock probing(probe_mutex_);
    find_extra_devices();
  }
  publish_if_new();
}

// The caller holds `probe_mutex_`. They are found also while the board is not: that is when its
// owner needs them.
void LocalBoard::find_extra_devices() {
  const Result<ExtraDevices> extra = worker::find_extra_devices(context_);
  const std::scoped_lock lock(books_mutex_);
  if (extra) devices_.extra = *extra;
}

// The caller holds `books_mutex_`. A driver and udev make a board's nodes whether or not it answers
// us, and those must be denied to jobs too.
DeviceNodes LocalBoard::devices_without_probe() const {
  if (devices_.error.empty() || devices_.is_offline) return {};
  const DeviceNodes known = devices_.all();
  DeviceNodes nodes = make_backend(context_)->devices_unprobed(former_paths_);
  std::erase_if(nodes, [&known](const DeviceNode &node) {
    return std::ranges::any_of(known, [&node](const DeviceNode &other) {
      return other.path == node.path && has_same_numbers(other, node);
    });
  });
  return nodes;
}

DeviceNodes LocalBoard::unlisted_devices() {
  const std::scoped_lock lock(books_mutex_);
  return devices_without_probe();
}

void LocalBoard::recall_paths(const Strings &paths) {
  const std::scoped_lock lock(books_mutex_);
  former_paths_ = paths;
}

BoardDevices LocalBoard::devices() {
  const std::scoped_lock lock(books_mutex_);
  return devices_;
}

void LocalBoard::recall(const BoardDevices &devices) {
  const std::scoped_lock lock(books_mutex_);
  devices_ = devices;
}

// The caller of these eight holds `books_mutex_`.
Status LocalBoard::close(Part part) {
  closed_parts_.insert(part);
  follow_owners();  // A node that is closed would keep its loan until it is reopened.
  return close_devices(devices_.still_of_part(part));
}

Status LocalBoard::reopen(Part part) {
  std::erase_if(closed_parts_, [part](Part closed) { return parts_overlap(closed, part); });
  TRY(reopen_devices(devices_.still_of_part(part)));
  lend_devices();
  return node_.set_access(access());
}

DeviceNodes LocalBoard::closed_devices() const {
  DeviceNodes nodes;
  for (const Part part : closed_parts_) append(nodes, devices_.still_of_part(part));
  return nodes;
}

// An ACL admits all of a user's jobs, and the cgroup of one that is older than the node's numbers
// does not deny those. It may run for days, so the processes are not gone through each second.
Status LocalBoard::check_may_lend(const DeviceNode &node, const Owner &owner) {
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

void LocalBoard::lend_devices() {
  if (!seals_new_devices_) return;
  std::map<std::string, Owner> owners;
  for (const Part part : covered_parts(whole_board, region_count(board()))) {
    const auto owner = ledger_.owner_of(part);
    if (!owner || is_internal_job(owner->job) || ledger_.was_left_dirty(part) ||
        !is_alive(owner->process))
      continue;
    for (const DeviceNode &node : devices_.on_card(part)) {
      if (published_at_.contains(numbers_of(node))) owners[node.path] = *owner;
    }
  }
  for (const DeviceNode &node : closed_devices()) owners.erase(node.path);
  Status lent;
  for (const DeviceNode &node : devices_.on_card(whole_board)) {
    const auto owner = owners.find(node.path);
    const auto user = owner != owners.end() ? std::optional(owner->second.uid) : std::nullopt;
    Status done = lend_device_node(node, board().address, user,
                                   [&] { return check_may_lend(node, owner->second); });
    if (!done) lent = std::move(done);
  }
  lending_errors_.note(lent);
}

BoardAccess LocalBoard::access() const {
  BoardAccess access{rules_for(devices_.all()), {}, {}};
  if (devices_.error.empty()) {
    access.certain = rules_for(devices_.on_card(whole_board));
    access.certain.merge(rules_for(devices_.management));
  }
  for (const Part part : covered_parts(whole_board, region_count(board()))) {
    const auto owner = ledger_.owner_of(part);
    const auto overlaps = [part](Part closed) { return parts_overlap(closed, part); };
    if (!owner || std::ranges::any_of(closed_parts_, overlaps)) continue;
    DeviceNodes nodes = devices_.of_part(part);
    // After a restart only their mode tells whether the job is running or still waits for them.
    if (ledger_.cleaning_before(part))
      std::erase_if(nodes, [](const DeviceNode &node) { return mode_of_device(node.path) == 0U; });
    access.opened.merge(rules_for(nodes, owner->uid));
  }
  return access;
}

void LocalBoard::follow_owners() {
  lend_devices();
  access_errors_.note(node_.set_access(access()));
}

void LocalBoard::set_modes() {
  follow_owners();
  log_if_failed(close_devices(closed_devices()));
}

void LocalBoard::keep_modes() {
  const std::scoped_lock lock(books_mutex_);
  set_modes();
}

}  // namespace sfpga
