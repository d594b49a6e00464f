// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/board_health.h"

#include "records/json.h"
#include "sfpgad/hardware/board_driver.h"
#include "sfpgad/log.h"

namespace sfpga {

// A name that a later release adds reads as the first.
NLOHMANN_JSON_SERIALIZE_ENUM(FaultKind, {{FaultKind::loading, "loading"},
                                         {FaultKind::unreachable, "unreachable"},
                                         {FaultKind::heat, "heat"},
                                         {FaultKind::reported, "reported"},
                                         {FaultKind::disk, "disk"},
                                         {FaultKind::unwired, "unwired"},
                                         {FaultKind::connected, "connected"},
                                         {FaultKind::held_back, "held_back"},
                                         {FaultKind::cleaning, "cleaning"},
                                         {FaultKind::load_refused, "doubt"},
                                         {FaultKind::stuck, "stuck"}})

namespace {

constexpr unsigned faults_version = 1;

struct StoredFault {
  Part region = whole_board;
  FaultKind ailment = FaultKind::loading;  // The name is the stored key.
  std::string reason;
  std::int64_t since = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredFault, region, ailment, reason, since)

bool ends_service(FaultKind kind) {
  return kind != FaultKind::load_refused && kind != FaultKind::stuck;
}

}  // namespace

BoardHealth::BoardHealth(const Board &board, BoardMetrics &metrics, HistoryWriter &history,
                         Path file)
    : board_(board), metrics_(metrics), history_(history), file_(std::move(file)) {
  log_if_failed(within("the faults of " + board_.name + " must be found anew", load()));
}

void BoardHealth::set(Part part, FaultKind kind, const std::string &reason) {
  const std::scoped_lock lock(mutex_);
  const Outage fresh{unit_name(board_, part), as_reason(reason), time(nullptr)};
  const auto [entry, is_new] = entries_.try_emplace({part, kind}, fresh);
  if (!is_new && entry->second.reason == fresh.reason) return;
  entry->second.reason = fresh.reason;
  if (is_new && ends_service(kind)) {
    metrics_.note_fault();
    history_.note(fresh.unit, unit_event::fault, fresh.reason);
  }
  if (ends_service(kind)) log_line("error: {} is unhealthy: {}", fresh.unit, fresh.reason);
  save();
}

bool BoardHealth::clear(Part part, FaultKind kind) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.extract({part, kind});
  if (!entry) return false;
  if (ends_service(kind))
    log_line("{} has got over this: {}", entry.mapped().unit, entry.mapped().reason);
  const auto keeps_it_out = [part](const auto &other) {
    return other.first.first == part && ends_service(other.first.second);
  };
  if (ends_service(kind) && std::ranges::none_of(entries_, keeps_it_out))
    history_.note(entry.mapped().unit, unit_event::recover);
  save();
  return true;
}

void BoardHealth::set_or_clear(Part part, FaultKind kind, const std::string &reason) {
  if (!reason.empty()) return set(part, kind, reason);
  clear(part, kind);
}

bool BoardHealth::note_probe(const Result<BoardState> &state, bool may_be_away) {
  if (!state) {
    if (!may_be_away) set(whole_board, FaultKind::unreachable, state.error().message);
    return false;
  }
  note_heat(*state);
  bool is_better = clear(whole_board, FaultKind::unreachable);
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    if (complaint_about(board_.model, *state, part).empty() && clear(part, FaultKind::reported))
      is_better = true;
  }
  return note_stuck_parts(*state, may_be_away) || is_better;
}

// Tells whether someone else has mended a part. No cleaning is tried before a part counts as stuck.
bool BoardHealth::note_stuck_parts(const BoardState &state, bool may_be_away) {
  bool is_better = false;
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    const auto sticks = [part](const Fault &fault) {
      return fault.needs_rebinding && fault.part == part;
    };
    if (std::ranges::any_of(state.faults, sticks)) {
      set(part, FaultKind::reported, complaint_about(board_.model, state, part));
      set(part, FaultKind::stuck, "its driver must be bound again");
    } else if (!may_be_away && clear(part, FaultKind::stuck)) {
      for (const Part unit : {part, whole_board}) {
        clear(unit, FaultKind::loading);
        clear(unit, FaultKind::cleaning);
      }
      is_better = true;
    }
  }
  return is_better;
}

void BoardHealth::note_heat(const BoardState &state) {
  std::unique_lock lock(mutex_);
  const auto last = entries_.find({whole_board, FaultKind::heat});
  const std::string heat =
      heat_complaint(board_.model, state, last != entries_.end() ? last->second.reason : "");
  lock.unlock();
  set_or_clear(whole_board, FaultKind::heat, heat);
}

void BoardHealth::note_cleaning(Part part, const Status &cleaned, const Result<BoardState> &state) {
  if (!cleaned) metrics_.note_failed_cleaning();
  note_probe(state, false);
  bool is_explained = !state;
  for (const Part other : covered_parts(whole_board, region_count(board_))) {
    if (!parts_overlap(other, part)) continue;
    const std::string said = state ? complaint_about(board_.model, *state, other) : "";
    if (!said.empty()) set(other, FaultKind::reported, said);
    is_explained = is_explained || (!said.empty() && (other == part || other == whole_board));
  }
  if (cleaned) {
    for (const Part covered : covered_parts(part, region_count(board_)))
      clear(covered, FaultKind::cleaning);
    // An erasure goes the same way as a load, so the hang was due to the file or is over.
    if (board_.model.can.runs_a_loader) clear(part, FaultKind::loading);
  } else if (!is_explained || cleaned.error().cause == Cause::timeout) {
    set(part, FaultKind::cleaning, cleaned.error().message);
  }
}

void BoardHealth::note_load(Part part, const Status &loaded) {
  if (loaded) {
    clear(part, FaultKind::loading);
    clear(part, FaultKind::load_refused);
  } else if (loaded.error().cause == Cause::timeout) {
    set(part, FaultKind::loading, "a load hung: " + loaded.error().message);
  } else {
    set(part, FaultKind::load_refused, "a load was refused");
  }
}

void BoardHealth::note_resumed(const Strings &units) {
  const std::scoped_lock lock(mutex_);
  for (auto &[key, outage] : entries_) {
    if (contains(units, outage.unit)) ++outage.tries;
  }
}

Status BoardHealth::check(Part part, FaultKinds kinds) const {
  const std::scoped_lock lock(mutex_);
  for (const auto &[key, outage] : entries_) {
    if (parts_overlap(key.first, part) && contains(kinds, key.second))
      return fail("{} is unhealthy: {}", outage.unit, outage.reason);
  }
  return {};
}

bool BoardHealth::has(Part part, FaultKind kind) const {
  const std::scoped_lock lock(mutex_);
  return entries_.contains({part, kind});
}

bool BoardHealth::is_worth_trying(Part part) const {
  return std::ranges::any_of(
      FaultKinds{FaultKind::unreachable, FaultKind::reported, FaultKind::cleaning,
                 FaultKind::loading, FaultKind::load_refused},
      [&](FaultKind kind) { return has(part, kind); });
}

Outages BoardHealth::faults() const {
  const std::scoped_lock lock(mutex_);
  Outages outages;
  for (const auto &[key, outage] : entries_) {
    if (ends_service(key.second) && (outages.empty() || outages.back().unit != outage.unit))
      outages.push_back(outage);
  }
  return outages;
}

Status BoardHealth::load() {
  if (!path_exists(file_)) return {};
  const std::string text = TRY(read_file(file_));
  for (const StoredFault &fault :
       TRY(decode_document<std::vector<StoredFault>>(file_.native(), faults_version, text))) {
    if (fault.region < whole_board || fault.region >= region_count(board_)) continue;
    entries_[{fault.region, fault.ailment}] = {unit_name(board_, fault.region),
                                               as_reason(fault.reason), fault.since};
  }
  return {};
}

// If this fails, the next job to meet the fault finds it again.
void BoardHealth::save() const {
  std::vector<StoredFault> stored;
  stored.reserve(entries_.size());
  for (const auto &[key, outage] : entries_)
    stored.push_back({key.first, key.second, outage.reason, outage.since});
  log_if_failed(
      replace_file(file_, encode_document(faults_version, stored), 0600, Durability::on_disk));
}

}  // namespace sfpga
