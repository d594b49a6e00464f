// SPDX-License-Identifier: GPL-2.0-or-later
// How a BoardKeeper finds its board's device nodes, and closes those of a part that is not clean.
#include "agent/closed_nodes.h"
#include "sfpgad/board_keeper.h"
#include "sfpgad/log.h"
#include "sfpgad/worker.h"

namespace sfpga {
namespace {

// The cgroups of running steps deny only the numbers that were `known`.
Status ensure_device_nodes(const DeviceNodes &nodes, const std::optional<DeviceNodes> &known,
                           const Strings &closed) {
  for (DeviceNode node : nodes) {
    if (contains(closed, node.path)) node.mode = 0;
    if (known && !contains(*known, node)) node.mode = 0600;
    TRY(ensure_device_node(node));
  }
  return {};
}

}  // namespace

Result<BoardState> BoardKeeper::probe() {
  const std::scoped_lock probing(probe_mutex_);
  const bool was_working = is_working_;
  Result<BoardState> state = worker::probe(context_);
  find_extra_devices();
  const std::scoped_lock lock(books_mutex_);
  const auto known = seals_new_nodes_ ? std::optional(devices_.all()) : std::nullopt;
  const std::string last_error = devices_.error;
  // A board that does not answer keeps its last known devices, so that they stay denied to jobs.
  if (state) {
    state->devices.extra = devices_.extra;
    devices_ = state->devices;
  }
  // The site may list a cable that the driver has, and that is otherwise closed.
  const auto is_extra = [this](const DeviceNode &node) {
    return contains(paths_of(devices_.extra.nodes), node.path);
  };
  std::erase_if(devices_.management, is_extra);
  std::erase_if(devices_.whole, is_extra);
  devices_.address = board().address;
  if (state && !devices_.error.empty()) state = fail("{}", devices_.error);
  if (const Status made =
          state ? ensure_device_nodes(devices_.all(), known, paths_of(closed_nodes())) : Status{};
      !made) {
    state = Failure(made.error());
  }
  log_if_failed(close_nodes(closed_nodes()));
  state = within(fmt::format("board {} at {}", board().name, board().address), std::move(state));
  devices_.error = state ? "" : state.error().message;
  if (!state && devices_.error != last_error) log_line("error: {}", devices_.error);
  meter_.note_probe(state);
  if (health_.note_probe(state, was_working || may_be_away())) note_is_back();
  return state;
}

// The caller holds `books_mutex_`. An owner with a cable can take the board off the bus, and it is
// restored after that job.
bool BoardKeeper::may_be_away() {
  const bool is_owners = !ledger_.owners_overlapping(whole_board).empty() ||
                         !ledger_.awaiting_cleaning().empty() || ledger_.awaits_shell_check();
  return is_working_ || (may_restore(whole_board) && is_owners);
}

// The caller holds `books_mutex_`. Nobody knows what happened to the board meanwhile.
void BoardKeeper::note_is_back() {
  for (const Part part : covered_parts(whole_board, region_count(board()))) {
    if (ledger_.mark_dirty_if_idle(part) && part == whole_board) break;
  }
  log_if_failed(ledger_.save());
  cleaning_due_ = true;
  cleaning_due_changed_.notify_one();
}

Result<BoardState> BoardKeeper::observe() {
  const BoardDevices before = devices();
  Result<BoardState> state = probe();
  if (devices() != before) node_.on_new_devices();
  return state;
}

// Work that failed half way can have changed the devices too.
Result<BoardState> BoardKeeper::observe_after(const std::string &what, const Status &done) {
  Result<BoardState> state = observe();
  TRY(within(what, done));
  return within(what, std::move(state));
}

void BoardKeeper::observe_extra_devices() {
  const ExtraDevices before = devices().extra;
  {
    const std::scoped_lock probing(probe_mutex_);
    find_extra_devices();
  }
  if (devices().extra != before) node_.on_new_devices();
}

// The caller holds `probe_mutex_`. They are found also while the board is not: that is when its
// owner needs them.
void BoardKeeper::find_extra_devices() {
  const Result<ExtraDevices> extra = worker::find_extra_devices(context_);
  const std::scoped_lock lock(books_mutex_);
  if (extra) devices_.extra = *extra;
}

BoardDevices BoardKeeper::devices() {
  const std::scoped_lock lock(books_mutex_);
  return devices_;
}

void BoardKeeper::recall(const BoardDevices &devices) {
  const std::scoped_lock lock(books_mutex_);
  devices_ = devices;
}

// The caller of these three holds `books_mutex_`.
Status BoardKeeper::close(Part part) {
  closed_parts_.insert(part);
  return close_nodes(devices_.of_part(part));
}

Status BoardKeeper::reopen(Part part) {
  std::erase_if(closed_parts_, [part](Part closed) { return parts_overlap(closed, part); });
  return reopen_nodes(devices_.of_part(part));
}

DeviceNodes BoardKeeper::closed_nodes() const {
  DeviceNodes nodes;
  for (const Part part : closed_parts_) append(nodes, devices_.of_part(part));
  return nodes;
}

void BoardKeeper::keep_closed() {
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(close_nodes(closed_nodes()));
}

}  // namespace sfpga
