// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/unit_history.h"

#include <limits>
#include <set>

namespace sfpga {
namespace {

constexpr std::uint32_t most_reuses = 4;

// A file is the same under any name. Only an entry of fpga.yaml has no digest.
std::size_t hash_of(const RecordedDesign &design) {
  return std::hash<std::string>{}(design.sha256.empty() ? design.name : design.sha256) | 1U;
}

}  // namespace

void UnitHistory::note_start(const Layout &layout, const Strings &units) {
  for (const std::string &name : units) {
    if (Trace *given = trace_of(layout, name)) given->given_at = ++clock_.events;
  }
  forget(layout, units);
}

void UnitHistory::note_end(const Layout &layout, const JobRecord &record, const RecordedNode &node,
                           std::uint32_t uid, std::int64_t now) {
  forget(layout, node.units);
  const bool has_first_designs = node.load_ms && node.holds.empty() && !record.designs.empty();
  for (std::size_t nth = 0; nth < node.units.size() && node.error.empty(); ++nth) {
    Trace *trace = trace_of(layout, node.units[nth]);
    if (trace == nullptr) continue;
    const Unit &unit = *layout.find_unit(node.units[nth]);
    const Board &board = layout.boards()[unit.board];
    const unsigned keep_s = board.model.keep_design_s;
    const std::int64_t until = keep_s > 0 ? now + keep_s : std::numeric_limits<std::int64_t>::max();
    if (has_first_designs && keeps_designs(board, unit.part)) {
      const RecordedDesign &design = record.designs[nth < record.designs.size() ? nth : 0];
      // Each reuse keeps the design for one more job in every unit. By age alone, the spare copies
      // that busy moments leave would push out designs that are in steady use.
      const std::uint32_t reuses =
          contains(node.reused, unit.name) ? std::min(trace->reuses + 1, most_reuses) : 0;
      const std::uint64_t left_at = ++clock_.events + clock_.units * 2 * reuses;
      *trace = {trace->given_at, left_at, until, hash_of(design), uid, reuses};
    } else if (board.model.cleaning == Cleaning::between_users) {
      *trace = {trace->given_at, ++clock_.events, until, 0, uid};
    }
  }
}

std::vector<UnitScore> UnitHistory::scores(const Layout &layout, const Designs &designs,
                                           std::uint32_t uid, std::int64_t now) const {
  std::vector<UnitScore> scores(layout.offers().size());
  if (traces_.empty()) return scores;
  const auto index_of = [&layout](const Unit &unit) {
    return static_cast<std::size_t>(layout.find_unit(unit.name) - layout.units().data());
  };
  std::map<std::size_t, bool> may_follow_others;  // This has the hashes of reusable designs.
  std::set<std::size_t> loaded_anew;
  for (const Design &design : designs) {
    const std::size_t hash = hash_of(recorded(design));
    if (design.may_skip_load(true)) {
      may_follow_others[hash] = design.may_skip_load(false);
    } else {
      loaded_anew.insert(hash);
    }
  }

  for (std::size_t bit = 0; bit < scores.size(); ++bit) {
    const Unit &unit = layout.offers()[bit].unit;
    const Trace &trace = traces_[index_of(unit)];
    scores[bit].given_at = trace.given_at;
    if (trace.left_at == 0 || now >= trace.until) continue;
    // To load a user's design over itself costs nobody a design, so that unit is as good as empty.
    if (trace.uid != uid || !loaded_anew.contains(trace.design)) {
      for (const std::size_t other : layout.overlapping(bit))
        scores[other].left_at = std::max(scores[other].left_at, trace.left_at);
    }

    const Model &model = layout.model_of(unit);
    if (const auto wanted = may_follow_others.find(trace.design);
        wanted != may_follow_others.end()) {
      // With between_users, the cleaning would only begin as the job starts, and nothing bounds it.
      const bool is_for_others =
          wanted->second && model.shares_kept_designs && model.cleaning != Cleaning::between_users;
      scores[bit].holds_design = trace.uid == uid || is_for_others;
    } else if (trace.design == 0 || may_follow_others.empty()) {
      // The user's own unit needs no cleaning, which may take several loads.
      scores[bit].holds_design = trace.uid == uid && model.cleaning == Cleaning::between_users;
    }
  }
  return scores;
}

void UnitHistory::forget(const Layout &layout, const Strings &units) {
  for (const std::string &name : units) {
    const Unit *unit = layout.find_unit(name);
    for (std::size_t other = 0; unit != nullptr && other < traces_.size(); ++other) {
      if (units_overlap(*unit, layout.units()[other])) traces_[other].left_at = 0;
    }
  }
}

UnitHistory::Trace *UnitHistory::trace_of(const Layout &layout, const std::string &unit) {
  if (traces_.empty()) clock_.units += layout.units().size();
  traces_.resize(layout.units().size());
  const Unit *found = layout.find_unit(unit);
  return found != nullptr ? &traces_[static_cast<std::size_t>(found - layout.units().data())]
                          : nullptr;
}

}  // namespace sfpga
