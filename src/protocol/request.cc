// SPDX-License-Identifier: GPL-2.0-or-later
#include "protocol/request.h"

#include "records/json.h"

namespace sfpga {

// The client has causes of its own for the rest.
NLOHMANN_JSON_SERIALIZE_ENUM(Cause, {{Cause::unspecified, ""},
                                     {Cause::node, "node"},
                                     {Cause::hung_load, "hung_load"},
                                     {Cause::refused, "refused"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AgentRequest, action, job, uid, units, designs,
                                                may_bring_designs, channel, words, network,
                                                always_loads, yields_to_cleaning, grant)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ExerciseStep, name, outcome, detail, ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AgentReply, error, units, load_ms, busy, steps,
                                                holds, channel, output, cause, is_own_work, faults,
                                                network, rewiring, reused, cleaning, failed_unit)

constexpr unsigned protocol_version = 1;

std::string encode_request(const AgentRequest &request) {
  return encode_document(protocol_version, request);
}

Result<AgentRequest> decode_request(std::string_view text) {
  return decode_document<AgentRequest>("the request", protocol_version, text);
}

std::string encode_reply(const AgentReply &reply) {
  return encode_document(protocol_version, reply);
}

Result<AgentReply> decode_reply(std::string_view text) {
  return decode_document<AgentReply>("the reply of sfpgad", protocol_version, text);
}

unsigned longest_wait_s(const Config &config, const Layout &layout) {
  unsigned seconds = 600 + (config.fabric.connects_ports() ? 4 * config.fabric.timeout_s : 0);
  unsigned longest_action = 0;
  for (const auto &entry : config.actions)
    longest_action = std::max(longest_action, entry.second.timeout_s);
  for (const Board &board : layout.boards()) {
    seconds += longest_action;
    if (can_be_reloaded_unseen(board)) seconds += 3 * board.model.clean_timeout_s;
  }
  for (const Unit &unit : layout.units()) {
    const Model &model = layout.boards()[unit.board].model;
    seconds += model.load_timeout_s + model.clean_timeout_s;
  }
  return seconds;
}

}  // namespace sfpga
