// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/board_health.h"

#include "records/json.h"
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
  FaultKind ailment = FaultKind::loading;
  std::string reason;
  std::int64_t since = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredFault, region, ailment, reason, since)

bool ends_service(FaultKind ailment) {
  return ailment != FaultKind::load_refused && ailment != FaultKind::stuck;
}

}  // namespace

BoardHealth::BoardHealth(const Board &board, BoardMetrics &metrics, Path file)
    : board_(board), metrics_(metrics), file_(std::move(file)) {
  log_if_failed(within("the faults of " + board_.name + " must be found anew", load()));
}

void BoardHealth::set(Part part, FaultKind ailment, const std::string &reason) {
  const std::scoped_lock lock(mutex_);
  const Outage fresh{unit_name(board_, part), as_reason(reason), time(nullptr)};
  const auto [entry, is_new] = entries_.try_emplace({part, ailment}, fresh);
  if (!is_new && entry->second.reason == fresh.reason) return;
  entry->second.reason = fresh.reason;
  if (is_new && ends_service(ailment)) metrics_.note_fault();
  if (ends_service(ailment)) log_line("error: {} is unhealthy: {}", fresh.unit, fresh.reason);
  save();
}

bool BoardHealth::clear(Part part, FaultKind ailment) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.extract({part, ailment});
  if (!entry) return false;
  if (ends_service(ailment))
    log_line("{} has got over this: {}", entry.mapped().unit, entry.mapped().reason);
  save();
  return true;
}

bool BoardHealth::note_probe(const Result<BoardState> &state, bool may_be_away) {
  if (!state) {
    if (!may_be_away) set(whole_board, FaultKind::unreachable, state.error().message);
    return false;
  }
  note_heat(*state);
  bool is_better = clear(whole_board, FaultKind::unreachable);
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    if (complaint(*state, part).empty() && clear(part, FaultKind::reported)) is_better = true;
  }
  return note_stuck_parts(*state, may_be_away) || is_better;
}

// True if someone else has mended one. No cleaning needs to be tried before a part counts as stuck.
bool BoardHealth::note_stuck_parts(const BoardState &state, bool may_be_away) {
  bool is_better = false;
  for (const Part part : covered_parts(whole_board, region_count(board_))) {
    const auto sticks = [part](const Fault &fault) {
      return fault.needs_rebinding && fault.part == part;
    };
    if (std::ranges::any_of(state.faults, sticks)) {
      set(part, FaultKind::reported, complaint(state, part));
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
  const double limit = board_.model.max_temperature_c;
  const auto reading = state.sensors.find(sensor::temperature);
  if (limit == 0 || reading == state.sensors.end() || reading->second <= limit - cooling_c) {
    clear(whole_board, FaultKind::heat);
  } else if (reading->second > limit && !has(whole_board, FaultKind::heat)) {
    set(whole_board, FaultKind::heat,
        fmt::format("it overheated: {:.0f} C, and max_temperature is {:.0f}", reading->second,
                    limit));
  }
}

void BoardHealth::note_cleaning(Part part, const Status &cleaned, const Result<BoardState> &state) {
  if (!cleaned) metrics_.note_failed_cleaning();
  note_probe(state, false);
  bool is_explained = !state;
  for (const Part other : covered_parts(whole_board, region_count(board_))) {
    if (!parts_overlap(other, part)) continue;
    const std::string said = state ? complaint(*state, other) : "";
    if (!said.empty()) set(other, FaultKind::reported, said);
    is_explained = is_explained || (!said.empty() && (other == part || other == whole_board));
  }
  if (cleaned) {
    for (const Part covered : covered_parts(part, region_count(board_)))
      clear(covered, FaultKind::cleaning);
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

bool BoardHealth::has(Part part, FaultKind ailment) const {
  const std::scoped_lock lock(mutex_);
  return entries_.contains({part, ailment});
}

bool BoardHealth::is_worth_trying(Part part) const {
  return std::ranges::any_of(
      FaultKinds{FaultKind::unreachable, FaultKind::reported, FaultKind::cleaning,
                 FaultKind::loading, FaultKind::load_refused},
      [&](FaultKind ailment) { return has(part, ailment); });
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

std::string BoardHealth::complaint(const BoardState &state, Part part) const {
  Strings texts;
  for (const Fault &fault : state.faults) {
    if (fault.part == part) texts.push_back(fault.text);
  }
  if (part == whole_board) {
    const Status shell = check_declared_shell(board_.model, state.shell);
    if (!shell) texts.push_back(shell.error().message);
  }
  return join(texts, "; ");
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
