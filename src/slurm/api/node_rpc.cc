// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/node_rpc.h"

#include "slurm/api/reply.h"

namespace sfpga::slurm {

Result<NodeExtra> read_extra(const std::string &node) {
  std::string name = node;
  const auto reply = TRY(ask(node, slurm_free_node_info_msg, [&name](node_info_msg_t **out) {
    return slurm_load_node_single(out, name.data(), SHOW_ALL);
  }));
  if (reply->record_count == 0) return fail("slurmctld knows no node {}", node);
  const std::string text = text_of(reply->node_array->extra);
  return NodeExtra{text, find_health(text).value_or(std::nullopt).value_or(NodeHealth{})};
}

Status write_extra(const std::string &node, const NodeExtra &extra) {
  std::string name = node;
  std::string text = with_health(extra.text, extra.health);
  update_node_msg_t update;
  slurm_init_update_node_msg(&update);
  update.node_names = name.data();
  update.extra = text.data();
  if (slurm_update_node(&update) == SLURM_SUCCESS) return {};
  const char *cause = slurm_strerror(errno);
  return fail("cannot update {}: {}", node, cause);
}

Result<Findings> publish_findings(const std::string &node, const Findings &findings,
                                  const std::set<Channel> &in_use) {
  NodeExtra extra = TRY(read_extra(node));
  Findings before = std::exchange(extra.health.findings, findings);
  for (const Channel channel : before.channels) {
    if (in_use.contains(channel)) extra.health.findings.channels.insert(channel);
  }
  if (before != extra.health.findings) TRY(write_extra(node, extra));
  return before;
}

Result<NodeHealth> publish_pool_findings(const std::string &node,
                                         const std::optional<PoolFindings> &findings) {
  NodeExtra extra = TRY(read_extra(node));
  NodeHealth before = extra.health;
  extra.health.pools = findings.value_or(before.pools);
  if (extra.health != before) TRY(write_extra(node, extra));
  return before;
}

Status publish_readings(const std::string &node, const Readings &readings) {
  NodeExtra extra = TRY(read_extra(node));
  return std::exchange(extra.health.readings, readings) != readings ? write_extra(node, extra)
                                                                    : Status{};
}

Status publish_channel_is_left_up(const std::string &node, Channel channel) {
  NodeExtra extra = TRY(read_extra(node));
  return extra.health.findings.channels.insert(channel).second ? write_extra(node, extra)
                                                               : Status{};
}

Status publish_agent_is_away(const std::string &node, const Strings &boards) {
  NodeExtra extra = TRY(read_extra(node));
  Outages &faults = extra.health.findings.faults;
  const std::size_t known = faults.size();
  for (const std::string &board : boards) {
    if (find_outage(faults, board) == nullptr)
      faults.push_back({board, "sfpgad is not running", time(nullptr)});
  }
  return faults.size() > known ? write_extra(node, extra) : Status{};
}

}  // namespace sfpga::slurm
