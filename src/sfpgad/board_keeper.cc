// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board_keeper.h"

#include "sfpgad/log.h"
#include "sfpgad/worker.h"

namespace sfpga {
namespace {

Status ensure_device_nodes(const DeviceNodes &nodes) {
  for (const DeviceNode &node : nodes) TRY(ensure_device_node(node));
  return {};
}

}  // namespace

BoardKeeper::BoardKeeper(std::string node, Board board, const Path &ledger_dir)
    : node_(std::move(node)),
      board_(std::move(board)),
      ledger_(ledger_dir / board_.address, region_count(board_)),
      devices_(unprobed(board_)) {
  if (const Status loaded = ledger_.load(); !loaded) {
    log_line("error: {}; each unit of {} will be cleaned before its next job",
             loaded.error().message, board_.name);
  }
  cleaner_ = std::jthread([this](const std::stop_token &stop) { clean_released_parts(stop); });
}

BoardDevices BoardKeeper::probe() {
  auto found = worker::probe(node_, board_);
  const std::scoped_lock lock(books_mutex_);
  // A board that does not answer keeps its last known devices, so that they stay denied to jobs.
  if (found) devices_ = *found;
  devices_.address = board_.address;
  Status ready =
      found ? ensure_device_nodes(devices_.of_part(whole_board)) : Failure(found.error());
  if (ready) ready = ensure_device_nodes(devices_.management);
  ready = within(fmt::format("board {} at {}", board_.name, board_.address), ready);
  log_if_failed(ready);
  devices_.error = ready ? "" : ready.error().message;
  return devices_;
}

void BoardKeeper::recall(const BoardDevices &devices) {
  const std::scoped_lock lock(books_mutex_);
  devices_ = devices;
}

bool BoardKeeper::is_lost() {
  const std::scoped_lock lock(books_mutex_);
  return !devices_.error.empty();
}

Result<Strings> BoardKeeper::device_paths(Part part) {
  const std::scoped_lock lock(books_mutex_);
  if (!devices_.error.empty()) return fail("{}", devices_.error);
  const DeviceNodes nodes = devices_.of_part(part);
  TRY(ensure_device_nodes(nodes));
  Strings paths;
  for (const DeviceNode &node : nodes) paths.push_back(node.path);
  return paths;
}

std::vector<Owner> BoardKeeper::owners_overlapping(Part part) {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.owners_overlapping(part);
}

Status BoardKeeper::claim(Part part, const Owner &owner) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, owner.job)) return {};
  TRY(within("cannot claim " + unit_name(board_, part), ledger_.claim(part, owner)));
  return ledger_.was_left_dirty(part) ? closed_.close(devices_.of_part(part)) : Status{};
}

Status BoardKeeper::make_clean(Part part, const JobRun &job) {
  if (cleaning_before(part)) {
    const std::scoped_lock hardware(hardware_mutex_);
    TRY(check_held(part, job));
    if (const auto due = cleaning_before(part)) TRY(clean(*due));
  }
  const std::scoped_lock lock(books_mutex_);
  return closed_.reopen(devices_.of_part(part));
}

Status BoardKeeper::load(Part part, const JobRun &job, const Path &file, const std::string &label) {
  const std::scoped_lock hardware(hardware_mutex_);
  TRY(check_held(part, job));
  return within(fmt::format("cannot load {} into {}", label, unit_name(board_, part)),
                worker::load(node_, board_, part, file, label));
}

void BoardKeeper::release(std::uint32_t job_id) {
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(ledger_.release(job_id));
  cleaning_due_ = !ledger_.awaiting_cleaning().empty();
  cleaning_due_changed_.notify_one();
}

// A job can be cancelled, and its units given away, while it waits for the hardware.
Status BoardKeeper::check_held(Part part, const JobRun &job) {
  const std::scoped_lock lock(books_mutex_);
  if (ledger_.is_held_by(part, job)) return {};
  return fail("the job ended before {} was ready", unit_name(board_, part));
}

std::optional<Part> BoardKeeper::cleaning_before(Part part) {
  const std::scoped_lock lock(books_mutex_);
  return ledger_.cleaning_before(part);
}

// The caller holds `hardware_mutex_`.
Status BoardKeeper::clean(Part part) {
  TRY(within("cannot clean " + unit_name(board_, part), worker::clean(node_, board_, part)));
  log_line("cleaned {}", unit_name(board_, part));
  const std::scoped_lock lock(books_mutex_);
  log_if_failed(ledger_.mark_clean(part));
  return closed_.reopen(devices_.of_part(part));
}

// A part that cannot be cleaned stays dirty, and is tried again before its next job.
void BoardKeeper::clean_released_parts(const std::stop_token &stop) {
  std::unique_lock lock(books_mutex_);
  while (cleaning_due_changed_.wait(lock, stop, [this] { return cleaning_due_; })) {
    cleaning_due_ = false;
    for (const Part part : ledger_.awaiting_cleaning()) {
      lock.unlock();
      const std::scoped_lock hardware(hardware_mutex_);
      lock.lock();
      if (!contains(ledger_.awaiting_cleaning(), part)) continue;  // A job has claimed it since.
      lock.unlock();
      log_if_failed(clean(part));
      lock.lock();
    }
  }
}

}  // namespace sfpga
