// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/reporter.h"

#include <slurm/slurm.h>

#include "process/child.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/node_rpc.h"
#include "util/document.h"

namespace sfpga::reporter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, name, agent_dir)

namespace {

constexpr unsigned reporter_version = 1;

// An epilog asks the sfpgad that is on disk, which may be newer, so these numbers must stay.
enum class Kind { report = 0, update = 1, add = 2 };

// This is both the request and the reply.
struct ReporterRequest {
  Kind kind = Kind::report;
  Node node = {};
  std::string report = {};
  std::string health = {};  // This is our key, as it is in a node's Extra.
  std::set<Channel> channels = {};
  std::string error = {};
  bool is_down = false;
  bool has_local = false;
  bool has_pools = false;
  std::int64_t noted = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ReporterRequest, kind, node, report, health,
                                                channels, error, is_down, has_local, has_pools,
                                                noted)

Result<NodeExtra> extra_in(const ReporterRequest &request) {
  return TRY(parse_extra(request.health)).value_or(NodeExtra{});
}

// An empty `sfpgad` stands for this very program.
Result<NodeRecord> ask(const ReporterRequest &asked, const Path &sfpgad = {}) {
  constexpr std::chrono::seconds timeout(15);
  const std::string request = encode_document(reporter_version, asked);
  const std::string text = TRY(
      sfpgad.empty() ? ask_own_binary(option, request, {}, timeout)
                     : ask_child(sfpgad, {"sfpgad", std::string(option)}, request, {}, timeout));
  const auto reply =
      TRY(decode_document<ReporterRequest>("the reporter's reply", reporter_version, text));
  if (!reply.error.empty()) return fail("{}", reply.error);
  return NodeRecord{TRY(extra_in(reply)), reply.is_down};
}

Result<NodeRecord> run(std::string_view request) {
  const auto asked =
      TRY(decode_document<ReporterRequest>("the request", reporter_version, request));
  const NodeExtra news = TRY(extra_in(asked));
  slurm_init(nullptr);
  if (asked.kind == Kind::update) {
    return slurm::update_extra(
        asked.node.name, asked.node.agent_dir,
        {asked.has_local ? std::optional(news.local) : std::nullopt, asked.channels,
         asked.has_pools ? std::optional(news.pools) : std::nullopt, news.readings, asked.noted});
  }
  TRY(asked.kind == Kind::add ? slurm::add_to_extra(asked.node.name, asked.node.agent_dir, news)
                              : decode_report(asked.report).and_then(slurm::report_to_controller));
  return NodeRecord{};
}

}  // namespace

Status report(const NodeReport &report) {
  TRY(ask({.report = encode_report(report)}));
  return {};
}

Result<NodeRecord> update_extra(const Node &node, const ExtraUpdate &update) {
  NodeExtra news;
  apply_update(update, news);
  return ask({.kind = Kind::update,
              .node = node,
              .health = with_extra("", news),
              .channels = update.channels_in_use,
              .has_local = update.local.has_value(),
              .has_pools = update.pools.has_value(),
              .noted = update.noted});
}

Status add_to_extra(const Path &sfpgad, const Node &node, const NodeExtra &more) {
  TRY(ask({.kind = Kind::add, .node = node, .health = with_extra("", more)}, sfpgad));
  return {};
}

int serve() {
  return answer_parent([](const Message &request) {
    const Result<NodeRecord> found = run(request.text);
    ReporterRequest reply;
    if (found) reply.health = with_extra("", found->extra);
    reply.is_down = found && found->is_down;
    if (!found) reply.error = found.error().message;
    return encode_document(reporter_version, reply);
  });
}

}  // namespace sfpga::reporter
