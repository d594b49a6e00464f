// SPDX-License-Identifier: GPL-2.0-or-later
// Every later release must read the samples in data/ whole. Add to them; never edit one.
#include "core/admin_comment.h"
#include "core/inventory.h"
#include "fixtures.h"
#include "sfpgad/ledger.h"

namespace sfpga::test {
namespace {

Path sample_path(const char *name) { return Path(TEST_DATA_DIR) / name; }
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

TEST(designs_version_1) {
  expect(value_of(decode_designs(sample("designs-v1.json"))) == sample_designs());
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
