// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/node_report.h"

#include <algorithm>

#include "records/json.h"

namespace sfpga {
namespace {

constexpr unsigned report_version = 1;
constexpr std::string_view report_start = "fpga-report:";

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NodeReport, job, node, event, load_ms, error, holds,
                                                is_nodes_fault, has_load_hung, links, reused,
                                                slots_load_ms, slots_hold, slots_may_be_busy,
                                                lacks_pool, later, failed_unit, is_of_slot,
                                                is_refusal, switches)

NodeReport lost_extern_step(const JobRun &job, const std::string &node) {
  NodeReport report{job, node, node_event::prepared, 0, interrupted_preparation, {}};
  report.is_nodes_fault = true;
  report.slots_may_be_busy = true;
  return report;
}

std::string encode_report(const NodeReport &report) {
  return std::string(report_start) + encode_document(report_version, report);
}

bool is_report(std::string_view comment) { return comment.starts_with(report_start); }

Result<NodeReport> decode_report(std::string_view comment) {
  if (!is_report(comment)) return fail("not a node's report");
  return decode_document<NodeReport>("a node's report", report_version,
                                     comment.substr(report_start.size()));
}

void apply_report(const NodeReport &report, JobRecord &record) {
  if (!report.error.empty() && record.error.empty()) {
    record.error = fmt::format("{}: {}", report.node, report.error);
  }
  for (const RecordedDesign &design : report.holds)
    record.is_self_loaded = record.is_self_loaded || !design.id.empty();
  if (!report.slots_hold.empty() && report.node == record.remote.node) {
    record.remote.designs = report.slots_hold;
    record.remote.load_ms = report.slots_load_ms;
  }
  const auto node = std::ranges::find(record.nodes, report.node, &RecordedNode::name);
  if (node == record.nodes.end()) return;
  if (report.event == node_event::changed || !report.holds.empty()) {
    node->holds = report.holds;
    if (std::ranges::adjacent_find(node->holds, std::not_equal_to()) == node->holds.end()) {
      node->holds.resize(std::min<std::size_t>(node->holds.size(), 1));
    }
  }
  if (report.event == node_event::changed) {
    node->later = report.later;
    return;
  }
  node->error = report.error;
  node->reused = report.reused;
  node->switches = report.switches;
  if (report.error.empty() && !record.designs.empty()) node->load_ms = report.load_ms;
}

}  // namespace sfpga
