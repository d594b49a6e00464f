// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/launch.h"
#include "harness.h"
#include "sched/load_witnesses.h"

namespace sfpga::test {
namespace {

LaunchState after(std::initializer_list<LaunchEvent> events) {
  LaunchState state = LaunchState::started;
  for (const LaunchEvent event : events) state = next_state(state, event);
  return state;
}

LaunchState across_a_restart(LaunchState state) {
  return value_of(decode_allocation(encode_allocation({.launch = state}))).launch;
}

}  // namespace

TEST(a_script_is_launched_again_only_after_a_restart_and_only_once) {
  using enum LaunchEvent;
  expect(!has_work(after({no_script})));
  expect(!has_work(after({restart})));
  expect(after({restart, no_script}) == LaunchState::script_lost);
  expect(!has_work(after({restart, no_script, script_launched, no_script})));
}

TEST(a_script_that_is_given_up_is_not_launched_again_and_undoes_no_requeue) {
  using enum LaunchEvent;
  expect(after({script_given_up, no_script}) == LaunchState::script_gone);
  expect(after({restart, script_given_up, no_script}) == LaunchState::script_gone);
  expect(after({fault, script_given_up}) == LaunchState::requeuing_after_fault);
}

TEST(a_job_that_is_being_requeued_is_neither_failed_nor_launched_again) {
  using enum LaunchEvent;
  expect(after({fault, unseen_error, restart, no_script}) == LaunchState::requeuing_after_fault);
  expect(after({misfit, unseen_error, restart, no_script}) == LaunchState::requeuing);
  expect(after({restart, no_script, fault}) == LaunchState::requeuing_after_fault);
  expect(!has_work(after({fault, requeue_refused})));
}

TEST(a_client_is_told_once_and_before_its_job_is_ended) {
  using enum LaunchEvent;
  expect(after({restart, unseen_error, unseen_error}) == LaunchState::failing);
  expect(after({unseen_error, client_told, unseen_error}) == LaunchState::ending);
}

TEST(a_requeue_that_is_due_outlasts_slurmctld_under_its_stored_keys) {
  for (const LaunchState state : {LaunchState::requeuing, LaunchState::requeuing_after_fault})
    expect(across_a_restart(state) == state);
  expect(across_a_restart(LaunchState::ending) == LaunchState::started);
  const auto saved = R"({"version":1,"data":{"is_put_back":true,"met_fault":true}})";
  expect(value_of(decode_allocation(saved)).launch == LaunchState::requeuing_after_fault);
}

TEST(a_job_is_requeued_for_three_faults_and_for_one_hang_of_its_own_design) {
  expect(faults_after_requeue(2, false) == 3U && !faults_after_requeue(3, false));
  expect(!faults_after_requeue(faults_after_requeue(0, true).value_or(0), false));
}

TEST(a_job_that_keeps_being_requeued_waits_longer_up_to_a_limit) {
  expect_eq(requeue_delay_s(0), 10);
  expect_eq(requeue_delay_s(7), 10);
  expect_eq(requeue_delay_s(9), 30);
  expect_eq(requeue_delay_s(1000), 300);
}

TEST(a_unit_is_blamed_for_a_refusal_only_if_its_like_loads_the_same_bytes) {
  LoadWitnesses witnesses;
  const LoadWitnesses::Load load{"fft", "model", 0};
  const LoadWitnesses::Place refuser{"n1", "b0r0"};
  const LoadWitnesses::Place loader{"n2", "b0r0"};
  expect(!witnesses.note_refused(load, refuser));
  expect(witnesses.note_loaded({"fft", "model", 1}, {"n2", "b0r1"}).empty());
  expect(witnesses.note_loaded({"fir", "model", 0}, loader).empty());
  expect(witnesses.note_loaded(load, loader) == std::vector{refuser});
  expect(witnesses.note_refused(load, {"n3", "b0r0"}) == loader);
}

}  // namespace sfpga::test
