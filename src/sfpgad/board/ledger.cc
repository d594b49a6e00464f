// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/ledger.h"

#include <algorithm>
#include <array>

#include "records/json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Owner, job, process, uid)

namespace {

constexpr unsigned ledger_version = 1;

struct StoredUnit {
  Part region = whole_board;
  std::string state;  // used, dirty, loaded, kept or clean. A part that is not listed is unknown.
  Owner owner;
};

struct StoredBoard {
  Part regions = 0;
  std::vector<StoredUnit> units;
  std::string boot_id;
  Ledger::ReadBack when_clean;
  Strings shell_to_restore;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredUnit, region, state, owner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredBoard, regions, units, boot_id, when_clean,
                                                shell_to_restore)
}  // namespace

void Ledger::apply(Part part, Event event) {
  using enum Condition;
  enum class Design { stays, is_left, is_wiped, is_forgotten };
  struct Transition {
    std::array<Condition, 4> next;  // The index is the present condition.
    Design design;
  };
  // clang-format off
  static const std::map<Event, Transition> transitions{
    // From:                    unknown  clean    dirty    kept
    // The part's job has ended.
    {Event::released,         {{dirty,   dirty,   dirty,   dirty},   Design::is_left}},
    // The same has happened on a model that is cleaned only between users.
    {Event::released_to_keep, {{dirty,   kept,    dirty,   kept},    Design::is_left}},
    // The part has been reset and scrubbed around its design.
    {Event::wiped,            {{unknown, clean,   dirty,   kept},    Design::is_wiped}},
    // It has been blanked, reset and scrubbed, or its new owner has taken its wiped design over.
    {Event::cleaned,          {{clean,   clean,   clean,   clean},   Design::is_forgotten}},
    // It reports a fault, has been away, is not as it was left, or has been kept for long enough.
    {Event::spoiled,          {{dirty,   dirty,   dirty,   dirty},   Design::is_forgotten}},
    // A job runs on it of which the file did not tell, so all that was believed of it is too old.
    {Event::readmitted,       {{unknown, unknown, unknown, unknown}, Design::is_forgotten}},
    // fpga.yaml no longer lets anything be kept for a user.
    {Event::keeping_stopped,  {{unknown, clean,   dirty,   dirty},   Design::stays}}};
  // clang-format on

  const auto &[next, design] = transitions.at(event);
  const Condition after = next.at(static_cast<std::size_t>(condition(part)));
  conditions_.erase(part);
  if (after != unknown) conditions_[part] = after;

  // Only a design that the ending job itself has had in this very part can stay.
  if (design == Design::is_left && has_design_at(part, KeptDesign::Stage::in_use) &&
      designs_.at(part).job == owners_.at(part).job) {
    designs_.at(part).stage = KeptDesign::Stage::left;
    designs_.at(part).idle_until = kept_for_.at(part).until;
  } else if (design == Design::is_left || design == Design::is_forgotten) {
    forget_design(part);
  } else if (design == Design::is_wiped && has_design_at(part, KeptDesign::Stage::left)) {
    designs_.at(part).stage = KeptDesign::Stage::wiped;
  }
}

Status Ledger::load(Clock::time_point keep_until) {
  if (!path_exists(file_)) return {};
  const std::string text = TRY(read_file(file_));
  const StoredBoard stored =
      TRY(decode_document<StoredBoard>(file_.native(), ledger_version, text));
  for (const StoredUnit &unit : stored.units) {
    if (unit.state == "used") owners_[unit.region] = unit.owner;
    // Under another division, a region's number means other hardware.
    if (stored.regions != regions_) continue;
    if (unit.state == "dirty" || unit.state == "loaded")
      conditions_[unit.region] = Condition::dirty;
    if (unit.state == "clean") conditions_[unit.region] = Condition::clean;
    if (unit.state != "kept") continue;
    conditions_[unit.region] = Condition::kept;
    kept_for_[unit.region] = {unit.owner.uid, keep_until};
  }
  when_clean_ = stored.when_clean;
  if (stored.boot_id == boot_id_) shell_to_restore_ = stored.shell_to_restore;
  // After a boot the board has whatever its flash does, and no job can be running on it.
  if (!stored.boot_id.empty() && stored.boot_id != boot_id_)
    conditions_ = {{whole_board, Condition::dirty}};
  return {};
}

std::vector<Owner> Ledger::owners_overlapping(Part part) const {
  std::vector<Owner> found;
  for (const auto &[held, owner] : owners_) {
    if (parts_overlap(held, part)) found.push_back(owner);
  }
  return found;
}

std::optional<Owner> Ledger::owner_of(Part part) const {
  const auto found = owners_.find(part);
  return found != owners_.end() ? std::optional(found->second) : std::nullopt;
}

bool Ledger::is_held_by(Part part, const JobRun &job) const {
  const auto owner = owner_of(part);
  return owner && owner->job == job;
}

Status Ledger::claim(Part part, const Owner &owner) {
  if (const auto others = owners_overlapping(part); !others.empty()) {
    return fail("job {} still holds it, or a unit that overlaps it", others.front().job.id);
  }
  owners_[part] = owner;
  Status saved = save();
  if (!saved) owners_.erase(part);
  return saved;
}

void Ledger::readmit(Part part, const Owner &owner) {
  std::erase_if(owners_, [part](const auto &entry) { return parts_overlap(entry.first, part); });
  owners_[part] = owner;
  for (const Part other : covered_parts(whole_board, regions_)) {
    if (parts_overlap(other, part)) apply(other, Event::readmitted);
  }
}

Status Ledger::release(std::uint32_t job_id, bool keep, Clock::time_point keep_until) {
  const auto is_this_job = [job_id](const auto &entry) { return entry.second.job.id == job_id; };
  for (const auto &[part, owner] : owners_) {
    if (owner.job.id != job_id) continue;
    // A job that ended before its unit was cleaned leaves another user's traces, not its own.
    const bool is_kept = keep && !cleaning_before(part);
    kept_for_[part] = {owner.uid, keep_until};
    apply(part, is_kept ? Event::released_to_keep : Event::released);
    for (const Part covered : covered_parts(part, regions_)) {
      when_clean_.erase(covered);
      kept_for_[covered].until = keep_until;
    }
  }
  return std::erase_if(owners_, is_this_job) > 0 ? save() : Status{};
}

Status Ledger::withdraw(Part part) {
  owners_.erase(part);
  return save();
}

Status Ledger::mark_clean(Part part, const ReadBack &loaded) {
  if (part == whole_board) shell_to_restore_.clear();
  for (const Part covered : covered_parts(part, regions_)) {
    apply(covered, Event::cleaned);
    when_clean_.erase(covered);
    if (loaded.contains(covered)) when_clean_[covered] = loaded.at(covered);
  }
  return save();
}

void Ledger::mark_dirty(Part part) { apply(part, Event::spoiled); }

void Ledger::mark_wiped(Part part) { apply(part, Event::wiped); }

bool Ledger::mark_dirty_if_idle(Part part) {
  if (condition(part) == Condition::unknown || !owners_overlapping(part).empty()) return false;
  mark_dirty(part);
  return true;
}

bool Ledger::was_cleaned_to(Part part, const ReadBack &loaded) const {
  return std::ranges::all_of(covered_parts(part, regions_), [&](Part covered) {
    return !when_clean_.contains(covered) ||
           (loaded.contains(covered) && loaded.at(covered) == when_clean_.at(covered));
  });
}

Status Ledger::remember_shell(const Strings &shell) {
  if (!shell_to_restore_.empty() || shell.empty()) return {};
  shell_to_restore_ = shell;
  return save();
}

bool Ledger::awaits_shell_check() const {
  return !shell_to_restore_.empty() && condition(whole_board) == Condition::kept && owners_.empty();
}

Status Ledger::settle_shell(bool is_the_same) {
  if (is_the_same) shell_to_restore_.clear();
  if (!is_the_same) mark_dirty(whole_board);
  return save();
}

std::optional<KeptDesign> Ledger::design_in(Part part) const {
  const auto found = designs_.find(part);
  return found != designs_.end() ? std::optional(found->second) : std::nullopt;
}

bool Ledger::has_design_at(Part part, KeptDesign::Stage stage) const {
  return designs_.contains(part) && designs_.at(part).stage == stage;
}

void Ledger::keep_design(Part part, KeptDesign design) {
  forget_design(part);
  designs_[part] = std::move(design);
}

void Ledger::forget_design(Part part) {
  std::erase_if(designs_, [part](const auto &entry) { return parts_overlap(entry.first, part); });
}

void Ledger::stop_keeping() {
  for (const Part part : covered_parts(whole_board, regions_)) apply(part, Event::keeping_stopped);
}

Clock::time_point Ledger::next_expiry() const {
  Clock::time_point next = Clock::time_point::max();
  for (Part part = whole_board; part < regions_; ++part) next = std::min(next, expiry_of(part));
  return next;
}

std::vector<Part> Ledger::expired(Clock::time_point now) const {
  return filtered(covered_parts(whole_board, regions_),
                  [&](Part part) { return expiry_of(part) <= now; });
}

Clock::time_point Ledger::expiry_of(Part part) const {
  if (designs_.contains(part)) return designs_.at(part).idle_until;
  const bool is_idle = condition(part) == Condition::kept && owners_overlapping(part).empty();
  return is_idle ? kept_for_.at(part).until : Clock::time_point::max();
}

std::optional<Part> Ledger::cleaning_before(Part part) const {
  // No region can be in use while its board is not clean, so cleaning it all disturbs nobody.
  if (condition(whole_board) != Condition::unknown && !is_fit_for_owner(whole_board, part))
    return whole_board;
  for (const Part covered : covered_parts(part, regions_)) {
    if (!is_fit_for_owner(covered, part)) return part;
  }
  return std::nullopt;
}

bool Ledger::was_left_dirty(Part part) const {
  return std::ranges::any_of(conditions_, [&](const auto &entry) {
    return parts_overlap(entry.first, part) && !is_fit_for_owner(entry.first, part);
  });
}

std::vector<Part> Ledger::awaiting_cleaning() const {
  return filtered(covered_parts(whole_board, regions_), [this](Part part) {
    return condition(part) == Condition::dirty && owners_overlapping(part).empty() &&
           !has_design_at(part, KeptDesign::Stage::wiped);
  });
}

Ledger::Condition Ledger::condition(Part part) const {
  const auto found = conditions_.find(part);
  return found == conditions_.end() ? Condition::unknown : found->second;
}

bool Ledger::is_fit_for_owner(Part covered, Part held) const {
  if (condition(covered) != Condition::kept) return condition(covered) == Condition::clean;
  // What is left on a whole board would be there for the other regions' owners too.
  if (covered == whole_board && held != whole_board) return false;
  return owners_.contains(held) && owners_.at(held).uid == kept_for_.at(covered).uid;
}

Status Ledger::save() const {
  StoredBoard stored{regions_, {}, boot_id_, when_clean_, shell_to_restore_};
  for (const auto &[part, owner] : owners_) stored.units.push_back({part, "used", owner});
  for (const auto &[part, state] : conditions_) {
    if (owners_.contains(part)) continue;
    stored.units.push_back({part, state == Condition::clean ? "clean" : "dirty", {}});
    if (state == Condition::kept)
      stored.units.back() = {part, "kept", {{}, {}, kept_for_.at(part).uid}};
    const bool is_at_rest =
        state == Condition::kept || has_design_at(part, KeptDesign::Stage::wiped);
    if (is_at_rest && designs_.contains(part)) stored.units.back() = {part, "loaded", {}};
  }
  // Only a reboot can lose a write, and load() believes no unit of another boot to be clean.
  return replace_file(file_, encode_document(ledger_version, stored), 0600,
                      boot_id_.empty() ? Durability::on_disk : Durability::until_reboot);
}

}  // namespace sfpga
