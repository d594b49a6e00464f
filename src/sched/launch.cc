// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/launch.h"

#include <algorithm>
#include <array>

namespace sfpga {

LaunchState next_state(LaunchState state, LaunchEvent event) {
  using enum LaunchState;
  struct Transition {
    LaunchEvent event;
    std::optional<LaunchState> from;  // If this is empty, it matches any state.
    LaunchState to;
  };
  // clang-format off
  static constexpr std::array<Transition, 13> transitions{{
    {LaunchEvent::restart,         started,               script_in_doubt},
    // In any other state Slurm still has the launch, and a second one would fail the job.
    {LaunchEvent::no_script,       script_in_doubt,       script_lost},
    {LaunchEvent::script_launched, script_lost,           started},
    {LaunchEvent::script_given_up, started,               script_gone},
    {LaunchEvent::script_given_up, script_in_doubt,       script_gone},
    {LaunchEvent::misfit,          started,               requeuing},
    {LaunchEvent::fault,           {},                    requeuing_after_fault},
    {LaunchEvent::requeue_refused, requeuing,             started},
    {LaunchEvent::requeue_refused, requeuing_after_fault, started},
    {LaunchEvent::unseen_error,    started,               failing},
    {LaunchEvent::unseen_error,    script_in_doubt,       failing},
    {LaunchEvent::unseen_error,    script_lost,           failing},
    {LaunchEvent::client_told,     failing,               ending},
  }};
  // clang-format on
  for (const Transition &transition : transitions) {
    if (transition.event == event && transition.from.value_or(state) == state) return transition.to;
  }
  return state;
}

// The limit keeps a design that hangs boards from going from one to the next until none is left.
std::optional<std::uint64_t> faults_after_requeue(std::uint64_t faults_met, bool is_suspect) {
  constexpr std::uint64_t most_requeues = 3;
  if (faults_met >= most_requeues) return std::nullopt;
  return is_suspect ? most_requeues : faults_met + 1;
}

// The shortest delay is enough for slurmd to tell the runs apart. A job that keeps meeting only the
// unit that has refused it asks ever more seldom.
std::int64_t requeue_delay_s(unsigned restarts) {
  constexpr std::int64_t shortest_s = 10;
  constexpr std::int64_t quick_tries = 6;
  return std::clamp((restarts - quick_tries) * shortest_s, shortest_s, longest_requeue_delay_s);
}

}  // namespace sfpga
