// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/reporter.h"

#include <slurm/slurm.h>

#include <mutex>

#include "process/child.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/node_rpc.h"
#include "util/document.h"

namespace sfpga::reporter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, name, agent_dir)

namespace {

constexpr unsigned errand_version = 1;

enum class Kind { report, findings, more, pools, only_read, readings };

// Both the request and the reply.
struct Errand {
  Kind kind = Kind::report;
  Node node = {};
  std::string report = {};
  std::string health = {};  // As in a node's Extra.
  std::set<Channel> channels = {};
  std::string error = {};
  bool is_down = false;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Errand, kind, node, report, health, channels, error, is_down)

Result<NodeHealth> health_in(const Errand &errand) {
  return TRY(find_health(errand.health)).value_or(NodeHealth{});
}

// An empty `sfpgad` is this very program.
Result<NodeStatus> ask(const Errand &errand, const Path &sfpgad = {}) {
  constexpr std::chrono::seconds timeout(15);
  const std::string request = encode_document(errand_version, errand);
  const std::string text = TRY(
      sfpgad.empty() ? ask_own_binary(option, request, {}, timeout)
                     : ask_child(sfpgad, {"sfpgad", std::string(option)}, request, {}, timeout));
  const Errand reply = TRY(decode_document<Errand>("the reporter's reply", errand_version, text));
  if (!reply.error.empty()) return fail("{}", reply.error);
  return NodeStatus{TRY(health_in(reply)), reply.is_down};
}

void add(const NodeHealth &more, NodeHealth &health) {
  health.findings.channels.insert(more.findings.channels.begin(), more.findings.channels.end());
  for (const std::string &slot : more.pools.stuck) {
    if (!contains(health.pools.stuck, slot)) health.pools.stuck.push_back(slot);
  }
}

void apply(const Errand &errand, const NodeHealth &news, NodeHealth &health) {
  if (errand.kind == Kind::more) add(news, health);
  if (errand.kind == Kind::pools) health.pools = news.pools;
  if (errand.kind == Kind::readings) health.readings = news.readings;
  if (errand.kind != Kind::findings) return;
  const Findings before = std::exchange(health.findings, news.findings);
  for (const Channel channel : before.channels) {
    if (errand.channels.contains(channel)) health.findings.channels.insert(channel);
  }
}

Result<slurm::NodeExtra> run(std::string_view request) {
  const Errand errand = TRY(decode_document<Errand>("the errand", errand_version, request));
  const NodeHealth news = TRY(health_in(errand));
  slurm_init(nullptr);
  if (errand.kind == Kind::only_read) return slurm::read_extra(errand.node.name);
  if (errand.kind != Kind::report) {
    return slurm::change_extra(errand.node.name, errand.node.agent_dir,
                               [&](NodeHealth &health) { apply(errand, news, health); });
  }
  TRY(decode_report(errand.report).and_then(slurm::report_to_controller));
  return slurm::NodeExtra{};
}

}  // namespace

Status report(const NodeReport &report) {
  TRY(ask({Kind::report, {}, encode_report(report)}));
  return {};
}

Result<Findings> publish(const Node &node, const Findings &findings,
                         const std::set<Channel> &in_use) {
  NodeHealth health;
  health.findings = findings;
  return TRY(ask({Kind::findings, node, "", with_health("", health), in_use})).health.findings;
}

Result<NodeStatus> exchange_for_pools(const Node &node,
                                      const std::optional<PoolFindings> &findings) {
  NodeHealth health;
  health.pools = findings.value_or(PoolFindings{});
  return ask({findings ? Kind::pools : Kind::only_read, node, "", with_health("", health)});
}

Status publish_readings(const Node &node, const Readings &readings) {
  NodeHealth health;
  health.readings = readings;
  TRY(ask({Kind::readings, node, "", with_health("", health)}));
  return {};
}

Status publish_more(const Path &sfpgad, const Node &node, const NodeHealth &more) {
  TRY(ask({Kind::more, node, "", with_health("", more)}, sfpgad));
  return {};
}

int serve() {
  return answer_parent([](const Message &request) {
    const Result<slurm::NodeExtra> found = run(request.text);
    Errand reply;
    if (found) reply.health = with_health("", found->health);
    reply.is_down = found && found->is_down;
    if (!found) reply.error = found.error().message;
    return encode_document(errand_version, reply);
  });
}

}  // namespace sfpga::reporter
