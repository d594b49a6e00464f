// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/reporter.h"

#include <slurm/slurm.h>

#include <mutex>

#include "agent/child.h"
#include "core/document.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/node_rpc.h"

namespace sfpga::reporter {
namespace {

constexpr unsigned errand_version = 1;

enum class Kind { report, findings, left_up, pools, only_read, readings };

// Both the request and the reply.
struct Errand {
  Kind kind = Kind::report;
  std::string node = {};
  std::string report = {};
  std::string health = {};  // As in a node's Extra.
  std::set<Channel> channels = {};
  std::string error = {};
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Errand, kind, node, report, health, channels, error)

Result<NodeHealth> health_in(const Errand &errand) {
  return TRY(find_health(errand.health)).value_or(NodeHealth{});
}

// An empty `sfpgad` is this very program.
Result<NodeHealth> ask(const Errand &errand, const Path &sfpgad = {}) {
  constexpr std::chrono::seconds timeout(15);
  const std::string request = encode_document(errand_version, errand);
  const std::string text = TRY(
      sfpgad.empty() ? ask_own_binary(option, request, {}, timeout)
                     : ask_child(sfpgad, {"sfpgad", std::string(option)}, request, {}, timeout));
  const Errand reply = TRY(decode_document<Errand>("the reporter's reply", errand_version, text));
  if (!reply.error.empty()) return fail("{}", reply.error);
  return health_in(reply);
}

// Each writes back all that it has read, so two at once would undo each other.
Result<NodeHealth> ask_in_turn(const Errand &errand) {
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  return ask(errand);
}

Result<NodeHealth> run(std::string_view request) {
  const Errand errand = TRY(decode_document<Errand>("the errand", errand_version, request));
  NodeHealth health = TRY(health_in(errand));
  slurm_init(nullptr);
  if (errand.kind == Kind::pools || errand.kind == Kind::only_read) {
    return slurm::publish_pool_findings(
        errand.node, errand.kind == Kind::pools ? std::optional(health.pools) : std::nullopt);
  }
  if (errand.kind == Kind::findings) {
    health.findings = TRY(slurm::publish_findings(errand.node, health.findings, errand.channels));
  } else if (errand.kind == Kind::readings) {
    TRY(slurm::publish_readings(errand.node, health.readings));
  } else if (errand.kind == Kind::left_up) {
    for (const Channel channel : errand.channels)
      TRY(slurm::publish_channel_is_left_up(errand.node, channel));
  } else {
    TRY(decode_report(errand.report).and_then(slurm::report_to_controller));
  }
  return health;
}

}  // namespace

Status report(const NodeReport &report) {
  TRY(ask({Kind::report, "", encode_report(report)}));
  return {};
}

Result<Findings> publish(const std::string &node, const Findings &findings,
                         const std::set<Channel> &in_use) {
  NodeHealth health;
  health.findings = findings;
  return TRY(ask_in_turn({Kind::findings, node, "", with_health("", health), in_use})).findings;
}

Result<NodeHealth> exchange_for_pools(const std::string &node,
                                      const std::optional<PoolFindings> &findings) {
  NodeHealth health;
  health.pools = findings.value_or(PoolFindings{});
  return ask_in_turn({findings ? Kind::pools : Kind::only_read, node, "", with_health("", health)});
}

Status publish_readings(const std::string &node, const Readings &readings) {
  NodeHealth health;
  health.readings = readings;
  TRY(ask_in_turn({Kind::readings, node, "", with_health("", health)}));
  return {};
}

Status publish_left_up(const Path &sfpgad, const std::string &node, Channel channel) {
  TRY(ask({Kind::left_up, node, "", "", {channel}}, sfpgad));
  return {};
}

int serve() {
  return answer_parent([](const Message &request) {
    const Result<NodeHealth> found = run(request.text);
    Errand reply;
    if (found) reply.health = with_health("", *found);
    if (!found) reply.error = found.error().message;
    return encode_document(errand_version, reply);
  });
}

}  // namespace sfpga::reporter
