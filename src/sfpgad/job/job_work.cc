// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/job_work.h"

#include "protocol/variables.h"
#include "sfpgad/log.h"
#include "util/clock.h"

namespace sfpga {
namespace {

// The copies for a job's start are in folders named 0, 1, ..., and later ones in these.
constexpr std::string_view later_copies = "later-";

bool is_within(Part inner, Part outer) { return outer == whole_board || inner == outer; }

}  // namespace

Result<std::vector<Unit>> JobWork::find_units(const Strings &names) {
  const Strings held = transformed(state_.units, &HeldUnit::name);
  std::vector<Unit> units = TRY(boards_.find_units(names.empty() ? held : names));
  for (const Unit &unit : units) {
    if (holder_of(unit) != nullptr) continue;
    return fail("{} is not a unit of job {}, which has {} here", unit.name, state_.job.id,
                join(held));
  }
  return units;
}

Result<Designs> JobWork::stage(const std::vector<Unit> &units, const Designs &designs,
                               std::vector<FileDescriptor> files, const Config &config) {
  // A parameter could live on until the end of the caller's statement.
  const std::vector<FileDescriptor> sent = std::move(files);
  TRY(as_node_fault(jobs_.store_folder(state_)));
  const bool is_later = state_.is_ready;
  const auto next_folder = [&] {
    return fmt::format("{}{}", is_later ? later_copies : "", state_.stagings++);
  };
  StagingTargets targets;
  for (const Unit &unit : units)
    targets.emplace_back(boards_.of(unit).board().model.name, unit.part);
  Designs staged = TRY(stage_designs(
      {jobs_.store(), config, state_.job.id, state_.uid, next_folder}, designs, sent, targets));
  for (std::size_t i = 0; i < units.size(); ++i) {
    // A board's owner may have changed its shell, so then only the hardware can tell.
    const LocalBoard &board = boards_.of(units[i]);
    Model model = is_later ? board.shell().model() : board.board().model;
    if (is_later && (units[i].part == whole_board || !board.shell().has_choices()))
      model.shells.clear();
    TRY(plan_for_unit(staged[i], units[i].name, model, units[i].part));
  }
  return staged;
}

Result<JobWork::Loaded> JobWork::load(const std::vector<Unit> &units, const Designs &staged,
                                      const std::vector<BoardState> &states, Reuse reuse) {
  const bool is_one_board = std::ranges::all_of(
      units, [&units](const Unit &unit) { return unit.board == units.front().board; });
  Loaded loaded;
  std::vector<Loads> plans;
  for (std::size_t i = 0; i < units.size(); ++i) {
    LocalBoard &board = boards_.of(units[i]);
    plans.push_back(TRY(plan_for_unit(staged[i], units[i].name, board.shell().model(),
                                      units[i].part, states[i].shell)));
    if (reuse == Reuse::yes && board.has_design(units[i].part, state_.job, plans[i])) {
      loaded.reused.push_back(units[i].name);
      continue;
    }
    // A load makes this check itself, but only after the job has forgotten the unit's design.
    if (i == 0 && is_one_board && !state_.is_ready) continue;
    if (const Status fits = board.driver().check(plans[i], staged[i].label()); !fits) {
      return fail("{}",
                  misfit_message(staged[i], units[i].name, board.board().model, fits.error()));
    }
  }
  const auto began = Clock::now();
  TRY(on_each_board(units, [&](std::size_t i) -> Status {
    const Unit &unit = units[i];
    const Content content{unit.part, recorded(staged[i]), plans[i], ""};
    BoardState state = states[i];
    if (contains(loaded.reused, unit.name)) {
      log_line("job {}: {} holds {} already", state_.job.id, unit.name, staged[i].label());
      boards_.of(unit).metrics().note_skipped_load();
      boards_.history().note_job(state_.job, state_.uid, unit.name, unit_event::reuse,
                                 staged[i].label());
      TRY(note_content(unit, content, state));
    } else {
      state = TRY(load_one(unit, content));
    }
    if (!state_.is_ready)
      boards_.of(unit).keep_design(unit.part, {state_.job, {}, state_.uid}, staged[i], plans[i],
                                   state);
    return {};
  }));
  loaded.ms = ms_since(began);
  return loaded;
}

Status JobWork::begin_step_load(const std::string &step, const std::vector<Unit> &units) {
  step_ = step;
  state_.being_loaded = transformed(units, &Unit::name);
  return save();
}

Status JobWork::end_step_load() {
  state_.being_loaded.clear();
  return save();
}

Trial JobWork::try_known_designs(const Unit &unit, const BoardState &state, const Config &config) {
  LocalBoard &board = boards_.of(unit);
  const auto try_one = [&](const Design &design) -> Status {
    const Designs staged = TRY(as_node_fault(stage({unit}, {design}, {}, config)));
    TRY(load({unit}, staged, {state}));
    return {};
  };
  is_trial_ = true;
  Trial trial = sfpga::try_known_designs(config, board.shell().model(), unit.part, try_one);
  is_trial_ = false;
  if (trial.verdict == Trial::Verdict::refuses)
    board.health().set(unit.part, FaultKind::loading, trial.error);
  return trial;
}

Status JobWork::reset(const Unit &unit) {
  LocalBoard &board = boards_.of(unit);
  if (!board.board().model.can.resets) return reload(unit);
  const BoardState state = TRY(disturb(unit, [&] { return board.reset(unit.part, state_.job); }));
  log_line("job {}: reset {}", state_.job.id, unit.name);
  const Strings faults = state.faults_of(unit.part);
  if (!faults.empty())
    return fail("{} is not ready after its reset: {}", unit.name, join(faults, "; "));
  return {};
}

Status JobWork::run(const Unit &unit, const SiteAction &action, const std::string &argument,
                    std::string &output) {
  const Fields fields{{"job", std::to_string(state_.job.id)},
                      {"uid", std::to_string(state_.uid)},
                      {"argument", argument}};
  TRY(disturb(unit, [&] { return boards_.of(unit).run(action, state_.job, fields, output); }));
  return {};
}

// Runs work that may remove a design. The design counts as there if it still reads back the same.
Result<BoardState> JobWork::disturb(const Unit &unit,
                                    const std::function<Result<BoardState>()> &work) {
  HeldUnit &holder = *holder_of(unit);
  std::vector<Content> before = holder.contents;
  const auto is_touched = [&unit](const Content &content) {
    return parts_overlap(content.part, unit.part);
  };
  std::erase_if(holder.contents, is_touched);
  TRY(save());

  BoardState state = TRY(work());
  std::erase_if(before, [&](const Content &content) {
    return is_touched(content) &&
           (content.read_back.empty() || state.loaded_in(content.part) != content.read_back);
  });
  holder.contents = before;
  if (state.loaded.contains(whole_board)) holder.last_seen = state.loaded_in(whole_board);
  TRY(save());
  return state;
}

void JobWork::start_watching(const std::vector<Unit> &units,
                             const std::vector<BoardState> &states) {
  for (std::size_t i = 0; i < units.size(); ++i) {
    HeldUnit &holder = *holder_of(units[i]);
    holder.is_watched = units[i].part == whole_board && states[i].loaded.contains(whole_board);
    holder.last_seen = holder.when_given = states[i].loaded_in(whole_board);
  }
}

Status JobWork::follow_hardware(RiskyReads reads) {
  for (HeldUnit &holder : state_.units) TRY(follow(holder, Doer::the_job, reads));
  return {};
}

Status JobWork::follow_own_work(const std::vector<Unit> &units) {
  for (HeldUnit &holder : state_.units) {
    const auto is_in_it = [&](const Unit &unit) { return holder_of(unit) == &holder; };
    if (std::ranges::any_of(units, is_in_it))
      TRY(follow(holder, Doer::we, RiskyReads::unless_open));
  }
  return {};
}

Status JobWork::follow(HeldUnit &holder, Doer doer, RiskyReads reads) {
  const auto can_be_checked = [](const Content &content) { return !content.read_back.empty(); };
  if (!holder.is_watched && std::ranges::none_of(holder.contents, can_be_checked)) return {};
  LocalBoard &board = boards_.of(TRY(boards_.find_units({holder.name})).at(0));
  const auto state = board.prober().observe(reads);
  if (!state) return {};  // The error has been logged, and the other boards may answer.
  const auto has_changed = [&](const Content &content) {
    return can_be_checked(content) && state->loaded.contains(content.part) &&
           state->loaded.at(content.part) != content.read_back;
  };
  const bool has_lost = std::erase_if(holder.contents, has_changed) > 0;
  if (has_lost) log_line("job {}: {} no longer holds what was loaded", state_.job.id, holder.name);

  const std::string now = state->loaded_in(whole_board);
  const bool is_new = holder.is_watched && state->loaded.contains(whole_board) &&
                      std::exchange(holder.last_seen, now) != now;
  if (is_new && doer == Doer::the_job && !now.empty() && now != holder.when_given) {
    holder.self_loaded = now;
    holder.contents.clear();
  }
  return has_lost || is_new ? save() : Status{};
}

Status JobWork::update_record(const std::function<Status()> &send) {
  if (state_.on_record == state_.designs() && state_.later_on_record == state_.later) return {};
  TRY(send());
  state_.on_record = state_.designs();
  state_.later_on_record = state_.later;
  return save();
}

Status JobWork::mark_ready() {
  state_.on_record = state_.designs();
  state_.is_ready = true;
  return save();
}

void JobWork::remove_unused_copies() {
  const auto job_folder = jobs_.store_folder(state_);
  if (!job_folder) return;
  const Strings in_use = flattened(state_.units, [](auto &unit) { return unit.bitstreams(); });
  for (const Path &folder : expand_glob(*job_folder, fmt::format("{}*", later_copies))) {
    const auto is_inside = [&folder](const std::string &path) {
      return path.starts_with((folder / "").native());
    };
    if (std::ranges::none_of(in_use, is_inside)) log_if_failed(remove_tree(folder));
  }
}

std::vector<PreparedUnit> JobWork::describe(const std::vector<Unit> &units) {
  return transformed(units, [this](const Unit &unit) {
    return describe_unit(unit, boards_.of(unit).files().devices(), *holder_of(unit));
  });
}

// Until the job is ready nobody reads its state, and a repeated request starts afresh.
Status JobWork::save() { return state_.is_ready ? jobs_.save(state_) : Status{}; }

HeldUnit *JobWork::holder_of(const Unit &unit) {
  for (HeldUnit &held : state_.units) {
    if (held.name == unit.name || held.name == boards_.of(unit).board().name) return &held;
  }
  return nullptr;
}

Result<BoardState> JobWork::load_one(const Unit &unit, Content content) {
  std::unique_lock lock(mutex_);
  std::vector<Content> &contents = holder_of(unit)->contents;
  for (Content &older : contents) {
    std::erase_if(older.loads,
                  [&unit](const Load &load) { return is_within(load.part, unit.part); });
    if (parts_overlap(older.part, unit.part)) older.read_back.clear();
  }
  std::erase_if(contents, [](const Content &older) { return older.loads.empty(); });
  TRY(save());
  lock.unlock();
  const std::string label = content.design.label();
  const auto began = Clock::now();
  BoardState state = TRY(boards_.of(unit).load(unit.part, state_.job, content.loads, label));
  log_line("job {}: loaded {} into {}", state_.job.id, label, unit.name);
  if (!is_trial_) count_load(unit, content.design, ms_since(began));
  // After the job's start, faults are its own affair, since it can reset the unit.
  if (const Strings faults = state.faults_of(unit.part); !faults.empty() && !state_.is_ready)
    return fail("{} is not sound with {} in it: {}", unit.name, label, join(faults, "; "));
  TRY(note_content(unit, std::move(content), state));
  return state;
}

void JobWork::count_load(const Unit &unit, const RecordedDesign &design, std::uint64_t ms) {
  const std::scoped_lock lock(mutex_);
  if (state_.is_ready) {
    state_.later.add({unit.name, design, step_, time(nullptr), ms});
  } else {
    loads_.loaded.push_back(unit.name);
    loads_.load_ms += ms;
  }
  loads_.job = state_.job;
  loads_.later_loads = state_.later.loads;
  loads_.later_ms = state_.later.ms;
  jobs_.note_loads(loads_);
  boards_.history().note_job(state_.job, state_.uid, unit.name, unit_event::load, design.label(),
                             load_detail(step_));
}

Status JobWork::note_content(const Unit &unit, Content content, const BoardState &state) {
  const std::scoped_lock lock(mutex_);
  std::vector<Content> &contents = holder_of(unit)->contents;
  holder_of(unit)->last_seen = state.loaded_in(whole_board);
  holder_of(unit)->self_loaded.clear();
  contents.push_back(std::move(content));
  for (Content &held : contents) {
    if (parts_overlap(held.part, unit.part)) held.read_back = state.loaded_in(held.part);
  }
  return save();
}

Status JobWork::reload(const Unit &unit) {
  std::vector<Content> again = holder_of(unit)->contents;
  for (Content &content : again) {
    std::erase_if(content.loads,
                  [&unit](const Load &load) { return !is_within(load.part, unit.part); });
    if (unit.part != whole_board) content.part = unit.part;
  }
  std::erase_if(again, [](const Content &content) { return content.loads.empty(); });
  if (again.empty()) {
    return fail(
        "{} has no reset but to load its design again, and the job has none there; use 'sfpga "
        "load'",
        unit.name);
  }
  const Board &board = boards_.of(unit).board();
  for (const Content &content : again)
    TRY(load_one({unit_name(board, content.part), unit.board, content.part}, content));
  return {};
}

}  // namespace sfpga
