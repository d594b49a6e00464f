// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/node_report.h"

#include "harness.h"

namespace sfpga::test {
namespace {

JobRecord small_record() { return {"board", 7, {}, {{"n1", {"b0"}, std::nullopt, ""}}, 0, ""}; }

const std::string small_member = R"("fpga":{"version":1,"type":"board","channel":7,"designs":[],)"
                                 R"("nodes":[{"name":"n1","units":["b0"]}]})";

JobRecord found_in(const std::string &comment, Place place = here()) {
  const auto record = value_of(find_record(comment), place);
  expect(record.has_value(), place);
  return *record;
}

}  // namespace

TEST(an_empty_comment_becomes_one_json_object) {
  expect_eq(with_record("", small_record()), "{" + small_member + "}");
}

TEST(a_sites_json_stays_one_object) {
  expect_eq(with_record(R"({"project":"x"})", small_record()),
            R"({"project":"x",)" + small_member + "}");
}

TEST(a_sites_text_survives_adding_replacing_and_removing) {
  for (const std::string site :
       {"", "billed to x", R"({"a":{"b":"}"}})", "[1]", "{ \"quote", R"({"fpga":"theirs"})"}) {
    const std::string comment = with_record(with_record(site, JobRecord{}), small_record());
    expect(found_in(comment) == small_record());
    expect_eq(without_our_key(comment), site);
  }
}

TEST(text_that_looks_like_a_record_stays_text) {
  JobRecord record = small_record();
  record.nodes[0].error = "cannot open '\\\"}}\n" + small_member + "'";
  const std::string comment = with_record("note", record);
  expect(found_in(comment) == record);
  expect(!contains(comment, '\n'));
  expect_eq(without_our_key(comment), "note");
}

TEST(a_wide_job_stays_within_the_limit_and_counts_what_is_left_out) {
  JobRecord record = small_record();
  record.nodes.resize(5000, record.nodes[0]);
  const std::string comment = with_record("", record);
  expect(comment.size() <= largest_job_record);
  // Through one more rewrite, as when a node reports.
  const JobRecord kept = found_in(with_record(comment, found_in(comment)));
  expect(kept.nodes.size() > 1000);
  expect_eq(kept.nodes.size() + kept.omitted_nodes, 5000);
}

TEST(a_report_changes_only_its_node) {
  JobRecord record = small_record();
  record.designs = {{"fft", ""}};
  record.nodes.push_back({"n2", {"b1"}, std::nullopt, ""});
  apply_report(
      value_of(decode_report(encode_report({{1, 2}, "n2", node_event::prepared, 250, ""}))),
      record);
  expect(!record.nodes[0].load_ms && record.nodes[1].load_ms == 250U);
  apply_report({{1, 2}, "n1", node_event::prepared, 0, "CRC error"}, record);
  expect(record.nodes[0].error == "CRC error" && record.nodes[1].error.empty());
}

TEST(the_first_failure_is_the_jobs_even_from_a_node_that_was_left_out) {
  JobRecord record = small_record();
  apply_report({{1, 2}, "n1", node_event::prepared, 10, ""}, record);
  expect(record.error.empty());
  apply_report({{1, 2}, "n4000", node_event::prepared, 0, "CRC error"}, record);
  apply_report({{1, 2}, "n1", node_event::prepared, 0, "timeout"}, record);
  expect_text(record.error, "n4000: CRC error");
}

TEST(a_record_that_cannot_be_read_is_an_error_and_no_record_is_not) {
  expect(!value_of(find_record("billed to x")));
  expect_error(find_record(R"({"fpga":{"version":2}})"), "format version 2");
  expect_error(find_record("{" + small_member.substr(0, 40)), "damaged");
}

TEST(what_a_large_job_loads_later_pushes_none_of_its_nodes_out) {
  JobRecord record;
  record.nodes.resize(200, {"node", Strings(8, "b0r0")});
  for (RecordedNode &node : record.nodes) {
    for (char unit = 'a'; unit < 'i'; ++unit) node.holds.push_back({{unit}, std::string(64, unit)});
  }
  const JobRecord read = *value_of(find_record(with_record("", record)));
  expect_eq(read.nodes.size(), 200);
  expect_eq(read.design_of(read.nodes.back(), 7), "");
}

}  // namespace sfpga::test
