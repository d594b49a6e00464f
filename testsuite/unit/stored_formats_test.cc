// SPDX-License-Identifier: GPL-2.0-or-later
// Every later release must read the samples in data/ whole. Add to them; never edit one.
#include "bitstream/catalog.h"
#include "bitstream/digest.h"
#include "bitstream/task_lists.h"
#include "fixtures.h"
#include "model/inventory.h"
#include "records/job_record.h"
#include "records/job_state.h"
#include "records/journal.h"
#include "sfpgad/board/board_health.h"
#include "sfpgad/board/ledger.h"
#include "sfpgad/channel/channel_records.h"
#include "sfpgad/hardware/board_shell.h"

namespace sfpga::test {
namespace {

Path sample_path(const char *name) { return in_sources("testsuite/unit/data") / name; }
std::string sample(const char *name) { return value_of(read_file(sample_path(name))); }

const std::string digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

Designs sample_designs() { return {{"fft", "", ""}, {"", "/home/a/my.rbf", digest}}; }

}  // namespace

TEST(job_info_version_1) {
  const Allocation expected{{42, 1798185600},
                            "tenant",
                            100,
                            {{"n1", {"b0r0", "b0r1"}}, {"n2", {"b1r2", "b1r3"}}},
                            sample_designs(),
                            "",
                            {{"n1", "0123456789abcdef"}, {"n2", "0123456789abcdef"}},
                            true,
                            {"n2"},
                            1200,
                            1798186800};
  expect(value_of(decode_allocation(sample("allocation-v1.json"))) == expected);
  expect(value_of(decode_allocation(encode_allocation(expected))) == expected);
  expect(encode_allocation(expected).starts_with(R"({"version":1,)"));
}

// Cut from the job_state files of four real slurmctld, for the same job.
TEST(job_info_is_read_whichever_slurm_series_saved_it) {
  for (const char *series : {"24.11", "25.05", "25.11", "26.05"}) {
    const std::string name = fmt::format("job-info-slurm-{}.json", series);
    const Allocation read = value_of(decode_allocation(sample(name.c_str())));
    expect(read.job.id == 1 && read.type == "tenant" && read.channel == 100);
    expect(read.designs == Designs{{"design1", "", ""}});
    for (const char *node : {"node1", "node2"}) {
      expect_eq(read.units.at(node), {"b0r0", "b0r1"});
      expect(read.layouts.at(node).size() == 16 && read.ready_nodes.contains(node));
    }
  }
}

TEST(job_info_of_a_later_release_is_refused_by_its_version) {
  expect_error(decode_allocation(replaced(sample("allocation-v1.json"), ":1,", ":2,")),
               "has format version 2");
}

TEST(journal_version_1_is_read_past_a_line_that_was_cut_short) {
  const JournalEntries expected{{{42, 1798185600}, 7, {"n1", "n2"}, {"n2"}, false, {"net0"}},
                                JournalEntry::withheld("n3", 9)};
  expect(decode_journal(sample("journal-v1.json")) == expected);
  expect(decode_journal(R"({"vers)" + encode_journal(expected)) == expected);
}

TEST(designs_version_1) {
  expect(value_of(decode_designs(sample("designs-v1.json"))) == sample_designs());
}

TEST(designs_version_1_with_images) {
  const Image image{"/home/a/fft/0.bit",
                    digest,
                    {"bit",
                     "partial",
                     "id",
                     "7z020clg400",
                     "platform",
                     "03727093",
                     {"657c3dde"},
                     7,
                     "00400a00",
                     true},
                    "kv260",
                    "video",
                    "0",
                    "/home/a/fft/0.dtbo",
                    digest};
  const Designs expected{{"", "/home/a/fft", digest, "", {image}}, {"fir", "", digest, "2", {}}};
  expect(value_of(decode_designs(sample("designs-v1-images.json"))) == expected);
  expect(value_of(encode_designs(expected).and_then(decode_designs)) == expected);
}

TEST(designs_version_1_with_snapshots_and_tasks) {
  const Designs designs = value_of(decode_designs(sample("designs-v1-tasks.json")));
  expect_eq(snapshot_of(value_of(designs_of_task(designs, "0")), "/home/a/k0.rbf"),
            "/home/a/snap/" + digest + "/file");
  expect(value_of(designs_of_task(designs, "1")).at(0).binds_at_start);
  expect_error(designs_of_task(designs, "2"), "no design for its task '2'");
}

TEST(admin_comment_version_1_of_a_self_loaded_job) {
  const JobRecord record = *value_of(find_record(sample("admin-comment-v1-self.json")));
  expect(record.is_self_loaded);
  expect_eq(record.design_of(record.nodes.at(0), 0), "self-loaded:4d2");
}

TEST(ledger_version_1_with_a_board_kept_for_its_user) {
  for (const std::uint32_t uid : {1000U, 1001U}) {
    Ledger ledger(write_file("ledger", sample("ledger-v1-kept.json")), 0, "boot");
    value_of(ledger.load());
    expect(ledger.awaiting_cleaning().empty());
    value_of(ledger.claim(whole_board, {{1, 1}, {}, uid}));
    expect_eq(ledger.cleaning_before(whole_board).has_value(), uid != 1000);
  }
}

TEST(catalogue_entry_version_1) {
  const Path file = write_file("catalog/fft/2/design.json", sample("catalog-entry-v1.json"));
  const CatalogEntry entry =
      value_of(Catalog(file.parent_path().parent_path().parent_path(), {}, {}).versions("fft"))
          .at(0);
  expect_eq(fmt::format("{} {} {} {}", entry.design.label(), entry.added, entry.sequence,
                        entry.description),
            "fft@2 1798185600 3 An FFT");
  expect_eq(entry.design.images.at(0).path, file.parent_path() / "0/fft.gbs");
  expect(entry.design.sha256 == digest && entry.design.images[0].facts.format == "gbs");
  expect(!entry.design.is_reusable);
}

TEST(job_state_version_1) {
  write_file("jobs/42", sample("job-state-v1.json"));
  const JobState state = value_of(read_job_state(".", 42));
  expect(state.job == JobRun{42, 1798185600} && state.uid == 1000 && state.is_ready &&
         state.stagings == 1);
  expect(state.designs() == state.on_record && state.on_record.at(0).label() == "fft@2");
  expect_eq(state.units.at(0).bitstreams(1), {"/store/42/0/fft.gbs"});
  expect_eq(state.units[0].contents.at(0).read_back, "id");
}

TEST(admin_comment_version_1_with_later_loads) {
  const JobRecord record = *value_of(find_record(sample("admin-comment-v1-holds.json")));
  expect_eq(record.design_of(record.nodes.at(0), 1), "fft@2");
  expect_eq(record.design_of(record.nodes.at(1), 0) + "," + record.design_of(record.nodes[1], 1),
            ",my.rbf");
}

TEST(ledger_version_1_with_boot_and_read_back) {
  Ledger ledger(sample_path("ledger-v1-boot.json"), 1, "boot");
  value_of(ledger.load());
  expect(!ledger.cleaning_before(0) && ledger.was_cleaned_to(0, {{0, "blank"}}));
  expect(!ledger.was_cleaned_to(0, {{0, "other"}}));
  Ledger rebooted(sample_path("ledger-v1-boot.json"), 1, "next boot");
  value_of(rebooted.load());
  expect_eq(rebooted.awaiting_cleaning(), {whole_board});
}

TEST(admin_comment_version_1) {
  const JobRecord expected{
      "tenant",
      100,
      {{"fft", ""}, {"my.rbf", digest}},
      {{"n1", {"b0r0", "b0r1"}, 250, ""}, {"n2", {"b1r2", "b1r3"}, std::nullopt, "CRC error"}},
      3,
      ""};
  expect(value_of(find_record(sample("admin-comment-v1.json"))) == expected);
}

TEST(ledger_version_1) {
  Ledger ledger(sample_path("ledger-v1.json"), 3);
  value_of(ledger.load());
  expect(ledger.is_held_by(0, {42, 1798185600}));
  expect(ledger.owners_overlapping(0).at(0).process == ProcessIdentity{4321, "98765", "boot"});
  expect_eq(ledger.awaiting_cleaning(), {1});
  expect(!ledger.cleaning_before(2));
}

TEST(extra_version_1) {
  const NodeExtra expected{{{{"b0r1", "a load hung", 1798185600, 2, true}}, {"b0r0"}},
                           {{"b1", "fan", 1798185000}},
                           DrainOrder{{"b1"}, ""}};
  expect(value_of(parse_extra(sample("extra-v1.json"))) == expected);
}

TEST(networks_in_version_1) {
  const Network network{
      {{"n2", {{"b1", "0000:3b:00.0", 2}}}, {"n10", {{"b0", "0000:3c:00.0", 4}}}}, "ring", true, 6};
  const Allocation allocation = value_of(decode_allocation(sample("allocation-v1-network.json")));
  expect(allocation.network == network &&
         allocation.channel_devices == ChannelDevices{"imex", "/dev/imex"});

  write_file("channels/100-7-1798185600", sample("channel-v1.json"));
  const Attachment attachment = ChannelRecords("channels", Durability::until_reboot).load().at(0);
  expect(attachment.network == network && attachment.uid == 1000);

  const JobRecord record =
      value_of(find_record(sample("admin-comment-v1-links.json"))).value_or(JobRecord{});
  expect(record.links == Strings{network.link_names().at(0)} && record.omitted_links == 1);
  expect(value_of(parse_extra(sample("extra-v1-channels.json"))) ==
         NodeExtra{{{}, {}, {100, 107}}});
}

TEST(pools_in_version_1) {
  const Slot slot{
      "ar1", "a", 1, {{"address", "10.0.0.1"}}, {"/dev/a1"}, {{"/srv/a", "/mnt/a", true}}};
  const Allocation allocation = value_of(decode_allocation(sample("allocation-v1-remote.json")));
  expect(allocation.remote ==
         SlotGrant{"lab", {slot}, {"ar1"}, {"n2", "n1"}, {{"fft", "", ""}}, 1060, true});
  expect(value_of(decode_allocation(encode_allocation(allocation))) == allocation);

  const JobRecord record =
      value_of(find_record(sample("admin-comment-v1-remote.json"))).value_or(JobRecord{});
  expect(record.remote == RecordedSlots{"lab", {"ar1"}, {{"fft", ""}}, "n2", 40});
  expect(value_of(find_record(with_record("", record))) == record);

  NodeExtra extra;
  extra.pools = {{{"b", "no answer", 1798185600}}, {{5, 7, "failed", "it broke"}}, {"ar0"}, 9};
  extra.leases = {{"ar1", 5, 7, 1798185900, "n2: it broke", 1798185000}};
  expect(value_of(parse_extra(sample("extra-v1-pools.json"))) == extra);
  expect(value_of(parse_extra(with_extra("", extra))) == extra);
}

TEST(usage_and_readings_in_version_1) {
  const JobRecord record =
      value_of(find_record(sample("admin-comment-v1-usage.json"))).value_or(JobRecord{});
  expect_eq(record.nodes.at(0).regions, {4, 0});
  expect(record.nodes.at(0).later == LoadTally{3, 1250});
  expect(value_of(find_record(with_record("", record))) == record);

  NodeExtra extra;
  extra.held_slots = {"ar0"};
  extra.readings = {
      1798185600, {{"b0", {-1500, 37500, 1, 2, 3, 4, 5, 6}}, {"b1", {}}}, {{"a", {{}, {}, 7}}}};
  expect(value_of(parse_extra(sample("extra-v1-readings.json"))) == extra);
  expect(value_of(parse_extra(with_extra("", extra))) == extra);
}

TEST(faults_version_1) {
  Board board{"b0", "0000:3b:00.0", {}};
  board.model.region_types.resize(2);
  BoardMetrics metrics;
  HistoryWriter history(std::filesystem::absolute("history"));
  const BoardHealth health(board, metrics, history, sample_path("faults-v1.json"));
  expect(health.faults() ==
         Outages{{"b0", "hot", 1798185600}, {"b0r0", "cannot clean b0r0", 1798185601}});
  expect(health.has(0, FaultKind::cleaning) && health.has(1, FaultKind::load_refused));
}

TEST(extra_version_1_with_orders_shells_and_ended_jobs) {
  NodeExtra extra;
  extra.local.working = {"b1"};
  extra.local.shells = {{"b0", "a"}};
  extra.past_orders = {{{"b0"}, "fan", "root", 1798185600123}};
  extra.held_units = {"b0r1"};
  extra.pools.stuck = {"net0r0"};
  extra.pools.cut_off = {{42, 1798185500}};
  extra.given_up = {{{42, 1798185500}}, {{43, 1798185510}, {"net0r1"}, 1798185590}};
  extra.reserved = {{"b1", 1798185000, 1798189000}};
  extra.readings = {.time = 1798185600,
                    .boards = {{"b0", {.energy_j = 4129}}},
                    .ended = {{{41, 1798185400}, {{"b0r0", 9000}}, {"b0r0"}, 30, 2, 61}}};
  expect(value_of(parse_extra(sample("extra-v1-history.json"))) == extra);
}

TEST(admin_comment_version_1_with_energy_and_a_switch_of_shell) {
  const RecordedNode node =
      value_of(find_record(sample("admin-comment-v1-energy.json")))->nodes.at(0);
  expect(node.energy_mj == Energies{{"b0", 163949}});
  expect(node.switches == std::vector<ShellSwitch>{{"b0", "a", "b", 320}});
  const LaterLoad &load = node.later.list.at(0);
  expect_eq(
      fmt::format("{} {} {} {} {}", load.design.label(), load.unit, load.step, load.time, load.ms),
      "design3 b0 0 1798721077 34");
}

TEST(job_info_version_1_with_shells) {
  const Allocation read = value_of(decode_allocation(sample("allocation-v1-shells.json")));
  expect(read.shells_on("n1") == Fields{{"b0", "b"}});
  expect(read.has_bare_nodes && read.holds_warning && read.waited_until == 1798185602);
}

TEST(history_version_1) {
  const Path file = write_file("history/b1.jobs", sample("history-v1.json"));
  expect(value_of(read_history(file.parent_path(), "b1", Topic::jobs)) ==
         UnitEvents{{1798185600123, "b1r0", "load", "for step 0", 42, "1000", "fft@2"}});
}

TEST(shell_version_1) {
  Model model;
  model.shell_choices.resize(2);
  model.shell_choices[0].name = "a";
  model.shell_choices[1].name = "b";
  const BoardShell shell(model, sample_path("shell-v1.json"));
  expect_eq(shell.name() + " to " + shell.unfinished_switch(), "b to a");
}

TEST(task_list_version_1) {
  Design standing_in;
  standing_in.snapshots = std::filesystem::absolute("snapshots");
  standing_in.task = "251";
  for (const char *name : {"task-page-v1.json", "task-index-v1.json"}) {
    standing_in.list = value_of(digest_text(sample(name)));
    write_file(snapshot_file(standing_in.snapshots, standing_in.list), sample(name));
  }
  expect_eq(value_of(look_up_in_list(standing_in)).images.at(0).path, "/home/a/k251.rbf");
}

TEST(inventory_version_1) {
  const Inventory expected{{"0000:3b:00.0", {}, {{}}, {}, ""}};
  const BoardDevices board =
      value_of(read_inventory(sample_path("inventory-v1.json"), expected))[0];
  Strings nodes;
  for (const DeviceNode &node :
       {board.whole.at(0), board.regions[0].at(0), board.management.at(0)}) {
    nodes.push_back(
        fmt::format("{} {}:{} {:o}", node.path, node.major_number, node.minor_number, node.mode));
  }
  expect_eq(nodes, {"/dev/b0 240:1 666", "/dev/b0r0 240:3 666", "/dev/b0mgmt 240:2 600"});
}

}  // namespace sfpga::test
