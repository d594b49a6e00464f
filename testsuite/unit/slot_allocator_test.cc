// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/slot_allocator.h"

#include <random>

#include "fixtures.h"

namespace sfpga::test {
namespace {

// A book, with nodes whose words the test chooses and a clock that it sets.
struct Lab {
  explicit Lab(const std::string &text = pool_yaml) : allocator(value_of(parse(text)).pools) {
    for (const char *name : {"n1", "n2", "n3", "n4"}) nodes[name].is_up = true;
  }

  void reconcile() {
    allocator.reconcile([this](const std::string &name) { return nodes[name]; }, now);
  }
  void pass(std::int64_t seconds) {
    now += seconds;
    reconcile();
  }
  SlotGrant start(std::uint32_t job, std::size_t count, const std::string &node = "n4") {
    return value_of(allocator.acquire(job, {"lab", count}, {node}));
  }
  void end(std::uint32_t job, Ending ending = Ending::ready) {
    allocator.note_ending(job, ending);
    allocator.release(job, ending, now);
  }
  SlotLeases leases(const std::string &node) const { return allocator.leases_by_node()[node]; }
  void say(const std::string &node, const std::string &state, std::uint64_t token = 7) {
    nodes[node].status.replies.clear();
    for (const SlotLease &lease : leases(node))
      nodes[node].status.replies.push_back({lease.id, token, state, "it broke"});
    reconcile();
  }
  void clean(const std::string &node) {
    say(node, lease_state::asks);
    say(node, lease_state::done);
  }
  bool has_chore_for(const Strings &slots) const {
    SlotLeases all;
    for (const auto &entry : allocator.leases_by_node()) append(all, entry.second);
    return std::ranges::any_of(all,
                               [&](const SlotLease &lease) { return contains(slots, lease.slot); });
  }
  std::size_t usable() const { return allocator.usable("lab"); }

  SlotAllocator allocator;
  std::map<std::string, NodeView> nodes;
  std::int64_t now = 1000;
};

}  // namespace

TEST(a_withheld_slot_is_neither_cleaned_nor_given_out) {
  Lab lab;
  lab.start(1, 2);
  lab.allocator.note_ending(1, Ending::ready);
  lab.allocator.withhold({{"ar0", false}, {"ar1", false}});
  expect_eq(lab.usable(), 1);
  lab.end(1);
  expect(!lab.allocator.acquire(2, {"lab", 2}, {"n1"}));
  lab.pass(5000);
  expect(lab.allocator.leases_by_node().empty() && lab.allocator.out_of_service().empty());
  lab.allocator.withhold({{"ar0", true}});
  lab.reconcile();
  expect(lab.has_chore_for({"ar1"}) && !lab.has_chore_for({"ar0"}));
  expect_eq(lab.allocator.out_of_service().at("lab"), 1);
}

TEST(a_withheld_board_covers_the_slots_that_it_has_been_cut_into) {
  Lab lab;
  lab.allocator.withhold({{"a", false}});
  expect_eq(lab.usable(), 1);
}

TEST(a_slot_that_no_node_is_up_to_clean_goes_to_the_next_job_as_unclean) {
  Lab lab;
  lab.start(1, 3);
  lab.end(1);
  lab.reconcile();
  lab.say("n4", lease_state::asks);
  for (auto &entry : lab.nodes) entry.second.is_up = false;
  lab.pass(1);
  expect_eq(lab.allocator.usable("lab"), 0U);
  lab.nodes["n4"].is_off = true;
  lab.reconcile();
  expect_eq(lab.start(2, 3).unclean.size(), 3U);
}

TEST(slots_are_given_all_or_none) {
  Lab lab;
  expect_eq(lab.start(1, 2).names(), {"ar0", "ar1"});
  expect_error(lab.allocator.acquire(2, {"lab", 2}, {"n1"}), "has 1 slot free");
  expect_eq(lab.start(3, 1).names(), {"br0"});
}

TEST(only_a_slot_that_a_node_has_cleaned_counts_as_clean) {
  Lab lab;
  expect_eq(lab.start(1, 2).unclean, {"ar0", "ar1"});
  lab.end(1);
  lab.reconcile();
  expect_eq(lab.usable(), 1);
  lab.clean("n4");
  expect_eq(lab.usable(), 3);
  const SlotGrant next = lab.start(2, 2);
  expect_eq(next.names(), {"ar0", "ar1"});
  expect(next.unclean.empty());
  lab.end(2);
  expect_eq(lab.start(3, 3).unclean.size(), 3);
  lab.reconcile();
  expect(lab.allocator.leases_by_node().empty());
}

TEST(a_node_that_was_not_granted_its_chore_is_not_believed) {
  Lab lab;
  lab.start(1, 1);
  lab.end(1);
  lab.reconcile();
  lab.say("n4", lease_state::done);
  lab.say("n4", lease_state::asks, 8);
  lab.say("n4", lease_state::done, 9);
  expect_eq(lab.usable(), 2);
  lab.say("n4", lease_state::done, 8);
  expect_eq(lab.usable(), 3);
  // Those words are still there when the slot's next job ends.
  lab.start(2, 1);
  lab.end(2);
  lab.pass(0);
  lab.pass(0);
  expect_eq(lab.usable(), 2);
}

TEST(a_chore_goes_to_a_watcher_unless_its_node_may_be_at_it) {
  Lab lab;
  lab.start(1, 1);
  lab.end(1);
  lab.reconcile();
  lab.nodes["n1"].is_up = false;
  lab.pass(10);
  expect_eq(lab.leases("n2").size(), 1);
  lab.say("n2", lease_state::asks);
  lab.nodes["n2"].is_up = false;
  lab.pass(lease_start_s + 100);
  expect_eq(lab.leases("n2").size(), 1);
  lab.pass(10);
  expect_eq(lab.leases("n3").size(), 1);
}

TEST(a_slot_that_may_be_loading_waits_for_its_own_node) {
  Lab lab;
  const SlotGrant grant = lab.start(1, 3);
  lab.allocator.note_ending(1, Ending::unknown);
  expect_eq(lab.usable(), 0);
  lab.allocator.release(1, Ending::ready, lab.now);
  expect(!lab.allocator.acquire(2, {"lab", 1}, {"n1"}));
  lab.nodes["n4"].is_up = false;
  lab.pass(grant.prepare_s);
  expect_eq(lab.leases("n4").size(), 3);
  lab.pass(10);
  expect_eq(lab.leases("n1").size(), 3);
}

TEST(a_failed_cleaning_is_tried_again_and_its_board_is_given_last) {
  Lab lab;
  lab.start(1, 1);
  lab.end(1, Ending::failed);
  lab.say("n4", lease_state::asks);
  lab.say("n4", lease_state::failed);
  expect_eq(lab.leases("n4").at(0).reason, "n4: it broke");
  expect_eq(lab.start(2, 1).names(), {"br0"});
  lab.pass(20);
  expect_eq(lab.leases("n1").at(0).since, 1000);
  lab.clean("n1");
  expect_eq(lab.usable(), 3);
}

TEST(a_lost_board_counts_against_the_licences_once_its_job_ends) {
  Lab lab;
  lab.start(1, 1);
  lab.nodes["n4"].status.lost = {{"b", "n4 is no watcher"}};
  lab.nodes["n2"].status.lost = {{"a", "no answer"}};
  lab.reconcile();
  expect_eq(lab.usable(), 2);
  lab.allocator.note_ending(1, Ending::ready);
  expect_eq(lab.usable(), 1);
  lab.nodes["n2"].is_up = false;
  lab.reconcile();
  expect_eq(lab.usable(), 3);
}

TEST(a_chore_from_before_a_restart_never_touches_a_running_jobs_slot) {
  const SlotGrant grant = Lab().start(1, 1);
  Lab lab;
  lab.allocator.recall("n2", {{"ar0", 5, 0, 2000}, {"br0", 6, 7, 2000}});
  lab.allocator.adopt(1, grant);
  lab.say("n2", lease_state::asks);
  expect_eq(lab.leases("n2").size(), 1);
  expect_eq(lab.leases("n2")[0].slot, "br0");
  expect_eq(lab.usable(), 2);
}

TEST(a_cleaning_whose_grant_a_killed_slurmctld_forgot_is_soon_done_again) {
  for (const std::string &outcome : {lease_state::done, lease_state::failed}) {
    Lab lab;
    lab.allocator.recall("n4", {{"ar0", 5, 0, 9000}});
    lab.say("n4", outcome);
    expect_eq(lab.usable(), 2);
    lab.pass(20);
    lab.clean("n1");
    expect_eq(lab.usable(), 3);
  }
}

TEST(a_lease_from_before_a_restart_does_not_prove_its_slot_clean) {
  for (const std::uint64_t granted : {0U, 7U}) {
    Lab lab;
    lab.allocator.recall("n4", {{"ar0", 5, granted, 9000}});
    lab.clean("n4");
    expect_eq(lab.start(1, 3).unclean, {"ar0", "ar1", "br0"});
  }
}

TEST(a_slot_stays_out_while_a_forgotten_job_has_it_on_the_node_that_last_cleaned_it) {
  Lab lab;
  lab.allocator.recall("n4", {{"ar0", 5, 7, 9000}});
  lab.allocator.note_busy("n4", {"ar0"});
  lab.nodes["n4"].status.busy = {"ar0"};
  lab.say("n4", lease_state::done);
  lab.pass(1);
  expect_eq(lab.usable(), 2);
  lab.nodes["n4"].status.busy.clear();
  lab.clean("n4");
  expect_eq(lab.start(1, 3).unclean, {"ar1", "br0"});
}

TEST(a_recalled_lease_does_not_run_out_under_a_forgotten_job_on_its_node) {
  Lab lab;
  lab.allocator.recall("n4", {{"ar0", 5, 0, lab.now}});
  lab.allocator.note_busy("n4", {"ar0"});
  lab.pass(1);
  lab.pass(20);
  expect_eq(lab.leases("n4").size(), 1);
}

TEST(a_cleaning_while_forgotten_jobs_may_live_does_not_prove_its_slot_clean) {
  Lab lab;
  lab.allocator.note_busy("n4", {"ar0"});
  lab.reconcile();
  lab.allocator.doubt_leases();
  lab.clean("n4");
  expect_eq(lab.start(1, 3).unclean, {"ar0", "ar1", "br0"});
  lab.end(1);
  lab.reconcile();
  lab.clean("n4");
  expect(lab.start(2, 3).unclean.empty());
}

TEST(a_held_slot_is_found_in_a_changed_pool) {
  const SlotGrant grant = Lab().start(1, 1);
  Lab renamed(replaced(pool_yaml, "name: a", "name: c"));
  renamed.allocator.adopt(1, grant);
  expect_eq(renamed.start(2, 2).names(), {"cr1", "br0"});
  Lab whole(replaced(pool_yaml, "slots: 2, ", ""));
  whole.allocator.adopt(1, grant);
  expect_eq(whole.start(2, 1).names(), {"b"});
  expect(!whole.allocator.acquire(3, {"lab", 1}, {"n1"}));
}

TEST(a_job_that_covers_more_slots_than_it_has_licences_leaves_none_for_those) {
  const SlotGrant whole = Lab(replaced(pool_yaml, "slots: 2, ", "")).start(1, 2);
  Lab lab;
  lab.allocator.adopt(1, whole);
  expect_eq(lab.usable(), 2);
  lab.end(1);
  expect_eq(lab.usable(), 3);
}

TEST(a_drained_watcher_has_a_say_only_if_all_are_drained) {
  Lab lab;
  lab.nodes["n1"].status.lost = {{"a", "no answer"}};
  lab.nodes["n1"].is_drained = lab.nodes["n2"].is_drained = true;
  lab.reconcile();
  expect_eq(lab.usable(), 3);
  lab.nodes["n3"].is_drained = true;
  lab.reconcile();
  expect_eq(lab.usable(), 1);
}

TEST(a_slot_that_a_node_is_busy_with_after_a_restart_waits_for_that_node) {
  Lab lab;
  lab.allocator.adopt(1, Lab().start(1, 1, "n1"));
  lab.allocator.note_busy("n4", {"ar0", "br0"});
  lab.end(1);
  expect_eq(lab.usable(), 1);
  lab.reconcile();
  lab.pass(500);
  expect_eq(lab.leases("n4").size(), 2);
  lab.clean("n4");
  expect_eq(lab.usable(), 3);
}

// Slurm's part is to start a job whenever the licences allow.
TEST(whatever_happens_the_licences_promise_only_slots_that_can_be_given) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  Lab lab;
  std::map<std::uint32_t, Strings> running;
  std::size_t started = 0;
  for (std::uint32_t job = 1; job < 20000; ++job) {
    const std::string node = fmt::format("n{}", 1 + random() % 4);
    Strings held;
    for (const auto &entry : running) append(held, entry.second);
    const std::size_t count = 1 + random() % 2;
    if (held.size() + count <= lab.usable()) {
      running[job] = lab.start(job, count, node).names();
      for (const std::string &slot : running[job]) expect(!contains(held, slot));
      ++started;
      lab.reconcile();
    }
    const auto choice = random() % 8;
    if (choice < 3 && !running.empty()) {
      lab.end(running.begin()->first, static_cast<Ending>(choice));
      running.erase(running.begin());
    } else if (choice == 3) {
      lab.nodes[node].status.lost = random() % 4 == 0 ? Outages{{"a", "gone"}} : Outages{};
      lab.pass(5);
    } else {
      lab.say(node, lease_state::asks, job);
      lab.say(node, choice == 4 ? lease_state::failed : lease_state::done, job);
    }
    for (const auto &entry : running) expect(!lab.has_chore_for(entry.second));
  }
  expect(started > 500);
}

}  // namespace sfpga::test
