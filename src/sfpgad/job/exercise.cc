// SPDX-License-Identifier: GPL-2.0-or-later
// The cycle of `sfpga check --hardware`, by the same code that serves jobs.
#include "sfpgad/job/job_work.h"

#include "util/clock.h"

namespace sfpga {
namespace {

struct Finding {
  std::string detail;
  bool is_skipped = false;
};

class Exercise {
 public:
  Exercise(JobWork &work, LocalBoard &board, const Unit &unit, const Designs &staged)
      : work_(work), board_(board), unit_(unit), staged_(staged), job_(work.state().job) {}

  std::vector<ExerciseStep> run() {
    if (step("prepare", &Exercise::prepare) && step("load", &Exercise::load) &&
        step("read back", &Exercise::read_back)) {
      step("reset", &Exercise::reset);
    }
    if (step("clean", &Exercise::clean)) {
      board_.states().withdraw(unit_.part, job_);
      step("health", &Exercise::health);
    }
    return steps_;
  }

 private:
  const Model &model() const { return board_.board().model; }

  bool step(const std::string &name, Result<Finding> (Exercise::*body)()) {
    const auto began = Clock::now();
    const Result<Finding> finding = (this->*body)();
    using namespace step_outcome;
    steps_.push_back({name,
                      !finding              ? failed
                      : finding->is_skipped ? skipped
                                            : passed,
                      finding ? finding->detail : finding.error().message, ms_since(began)});
    return finding.has_value();
  }

  Result<Finding> prepare() {
    if (!board_.health().check(unit_.part, {FaultKind::cleaning}))
      TRY(board_.cleaner().clean(unit_.part, job_));
    state_ = TRY(board_.make_ready(unit_.part, job_));
    when_clean_ = state_.loaded_in(unit_.part);
    return Finding{state_.shell.names.empty() ? "" : "shell " + join(state_.shell.names, ", ")};
  }

  Result<Finding> load() {
    TRY(work_.load({unit_}, staged_, {state_}));
    return Finding{staged_.at(0).label()};
  }

  // The load has already compared what the unit reads back with the file's id, if the file has one.
  Result<Finding> read_back() {
    state_ = TRY(board_.prober().observe(RiskyReads::always));
    if (!state_.loaded.contains(unit_.part)) return Finding{"this unit cannot be read back", true};
    if (state_.loaded_in(unit_.part).empty()) return fail("it reads back as empty");
    if (state_.loaded_in(unit_.part) == when_clean_) {
      return Finding{"it reads back as when it is clean; name another design with --design", true};
    }
    return Finding{quote(state_.loaded_in(unit_.part))};
  }

  Result<Finding> reset() {
    TRY(work_.reset(unit_));
    return Finding{model().can.resets ? "" : "it has no reset, and was loaded again"};
  }

  Result<Finding> clean() {
    const bool was_prepared = steps_.front().outcome == step_outcome::passed;
    state_ = TRY(board_.cleaner().clean(unit_.part, job_));
    const Abilities &can = model().can;
    const bool only_resets = model().cleaning == Cleaning::reset_only;
    const bool is_blanked = replaces_design(model());
    const std::string now = state_.loaded_in(unit_.part);
    if (was_prepared && is_blanked && now != when_clean_) {
      return fail("it reads back {}, and {} when it was clean before", quote(now),
                  quote(when_clean_));
    }
    Strings gaps;
    // An Alveo's driver forgets the design at a reset, and so reads back none.
    if (!is_blanked && !(only_resets && can.blanks && now.empty()))
      gaps.emplace_back("the design stays");
    if (can.has_card_memory &&
        (only_resets || model().scrub.empty() || model().scrub == no_scrub)) {
      gaps.emplace_back("memory is not scrubbed");
    }
    return Finding{join(gaps, "; ")};
  }

  Result<Finding> health() {
    const Strings faults = state_.faults_of(unit_.part);
    if (!faults.empty()) return fail("{}", join(faults, "; "));
    Strings readings;
    for (const auto &[name, value] : state_.sensors) {
      readings.push_back(fmt::format("{:.1f} {}", value, name == sensor::power ? "W" : "C"));
    }
    return Finding{readings.empty() ? "it has no sensors" : join(readings, ", ")};
  }

  JobWork &work_;
  LocalBoard &board_;
  const Unit &unit_;
  const Designs &staged_;
  const JobRun job_;
  BoardState state_;
  std::string when_clean_;
  std::vector<ExerciseStep> steps_;
};

}  // namespace

std::vector<ExerciseStep> exercise(JobWork &work, LocalBoard &board, const Unit &unit,
                                   const Designs &staged) {
  return Exercise(work, board, unit, staged).run();
}

}  // namespace sfpga
