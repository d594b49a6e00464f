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

constexpr unsigned reporter_version = 1;

enum class Kind { report, local, more, pools, only_read, readings };

// Both the request and the reply.
struct ReporterRequest {
  Kind kind = Kind::report;
  Node node = {};
  std::string report = {};
  std::string health = {};  // As in a node's Extra.
  std::set<Channel> channels = {};
  std::string error = {};
  bool is_down = false;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReporterRequest, kind, node, report, health, channels, error,
                                   is_down)

Result<NodeExtra> extra_in(const ReporterRequest &asked) {
  return TRY(parse_extra(asked.health)).value_or(NodeExtra{});
}

// An empty `sfpgad` is this very program.
Result<NodeStatus> ask(const ReporterRequest &asked, const Path &sfpgad = {}) {
  constexpr std::chrono::seconds timeout(15);
  const std::string request = encode_document(reporter_version, asked);
  const std::string text = TRY(
      sfpgad.empty() ? ask_own_binary(option, request, {}, timeout)
                     : ask_child(sfpgad, {"sfpgad", std::string(option)}, request, {}, timeout));
  const ReporterRequest reply =
      TRY(decode_document<ReporterRequest>("the reporter's reply", reporter_version, text));
  if (!reply.error.empty()) return fail("{}", reply.error);
  return NodeStatus{TRY(extra_in(reply)), reply.is_down};
}

void add(const NodeExtra &more, NodeExtra &extra) {
  extra.local.channels.insert(more.local.channels.begin(), more.local.channels.end());
  for (const std::string &slot : more.pools.stuck) {
    if (!contains(extra.pools.stuck, slot)) extra.pools.stuck.push_back(slot);
  }
}

void apply(const ReporterRequest &asked, const NodeExtra &news, NodeExtra &extra) {
  if (asked.kind == Kind::more) add(news, extra);
  if (asked.kind == Kind::pools) extra.pools = news.pools;
  if (asked.kind == Kind::readings) extra.readings = news.readings;
  if (asked.kind != Kind::local) return;
  const LocalStatus before = std::exchange(extra.local, news.local);
  for (const Channel channel : before.channels) {
    if (asked.channels.contains(channel)) extra.local.channels.insert(channel);
  }
}

Result<slurm::NodeRecord> run(std::string_view request) {
  const ReporterRequest asked =
      TRY(decode_document<ReporterRequest>("the errand", reporter_version, request));
  const NodeExtra news = TRY(extra_in(asked));
  slurm_init(nullptr);
  if (asked.kind == Kind::only_read) return slurm::read_extra(asked.node.name);
  if (asked.kind != Kind::report) {
    return slurm::change_extra(asked.node.name, asked.node.agent_dir,
                               [&](NodeExtra &extra) { apply(asked, news, extra); });
  }
  TRY(decode_report(asked.report).and_then(slurm::report_to_controller));
  return slurm::NodeRecord{};
}

}  // namespace

Status report(const NodeReport &report) {
  TRY(ask({Kind::report, {}, encode_report(report)}));
  return {};
}

Result<LocalStatus> publish(const Node &node, const LocalStatus &local,
                            const std::set<Channel> &in_use) {
  NodeExtra extra;
  extra.local = local;
  return TRY(ask({Kind::local, node, "", with_extra("", extra), in_use})).extra.local;
}

Result<NodeStatus> exchange_for_pools(const Node &node, const std::optional<PoolStatus> &local) {
  NodeExtra extra;
  extra.pools = local.value_or(PoolStatus{});
  return ask({local ? Kind::pools : Kind::only_read, node, "", with_extra("", extra)});
}

Status publish_readings(const Node &node, const Readings &readings) {
  NodeExtra extra;
  extra.readings = readings;
  TRY(ask({Kind::readings, node, "", with_extra("", extra)}));
  return {};
}

Status publish_more(const Path &sfpgad, const Node &node, const NodeExtra &more) {
  TRY(ask({Kind::more, node, "", with_extra("", more)}, sfpgad));
  return {};
}

int serve() {
  return answer_parent([](const Message &request) {
    const Result<slurm::NodeRecord> found = run(request.text);
    ReporterRequest reply;
    if (found) reply.health = with_extra("", found->extra);
    reply.is_down = found && found->is_down;
    if (!found) reply.error = found.error().message;
    return encode_document(reporter_version, reply);
  });
}

}  // namespace sfpga::reporter
