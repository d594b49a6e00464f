// SPDX-License-Identifier: GPL-2.0-or-later
#include "protocol/request.h"

#include "records/json.h"

namespace sfpga {

// The other causes are never sent: the client finds them itself.
NLOHMANN_JSON_SERIALIZE_ENUM(Cause, {{Cause::unspecified, ""},
                                     {Cause::node, "node"},
                                     {Cause::hung_load, "hung_load"},
                                     {Cause::refused, "refused"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AgentRequest, action, job, uid, units, designs,
                                                may_bring_designs, channel, words, network,
                                                always_loads, yields_to_cleaning, grant, shells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ExerciseStep, name, outcome, detail, ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AgentReply, error, units, load_ms, busy, steps,
                                                holds, channel, output, cause, is_own_work, faults,
                                                network, rewiring, reused, cleaning, failed_unit,
                                                switches)

constexpr unsigned protocol_version = 1;

AgentRequest AgentRequest::health(bool is_routine) {
  return {is_routine ? action::routine_health : action::health};
}

AgentRequest AgentRequest::exercise(const std::string &unit, const Designs &designs) {
  return {.action = action::exercise, .units = {unit}, .designs = designs};
}

AgentRequest AgentRequest::claim(const Allocation &allocation, const std::string &node,
                                 std::uint32_t uid) {
  return {.action = action::claim,
          .job = allocation.job,
          .uid = uid,
          .units = allocation.units.at(node),
          .yields_to_cleaning = allocation.cleaning_wait_s.contains(node)};
}

AgentRequest AgentRequest::prepare(const Allocation &allocation, const std::string &node,
                                   std::uint32_t uid, const Designs &designs) {
  return {.action = action::prepare,
          .job = allocation.job,
          .uid = uid,
          .units = allocation.units.at(node),
          .designs = designs,
          .may_bring_designs = allocation.may_bring_designs,
          .channel = allocation.channel,
          .network = allocation.network,
          .always_loads = allocation.always_loads,
          .shells = allocation.shells_on(node)};
}

AgentRequest AgentRequest::load_for_step(const JobRun &job, std::uint32_t step,
                                         const Strings &units, const Designs &designs) {
  return {.action = action::load_for_step,
          .job = job,
          .units = units,
          .designs = designs,
          .words = {std::to_string(step)}};
}

AgentRequest AgentRequest::review(std::uint32_t job_id) { return {action::review, {job_id}}; }

AgentRequest AgentRequest::release(std::uint32_t job_id, const Strings &given) {
  return {.action = action::release, .job = {job_id}, .units = given};
}

AgentRequest AgentRequest::prepare_slots(const Allocation &allocation, std::uint32_t uid,
                                         const Designs &designs) {
  SlotGrant grant = allocation.remote;
  grant.designs.clear();
  grant.nodes.clear();
  return {.action = action::prepare_slots,
          .job = allocation.job,
          .uid = uid,
          .designs = designs,
          .grant = grant};
}

AgentRequest AgentRequest::load(const Strings &units, const Designs &designs) {
  return {.action = action::load, .units = units, .designs = designs};
}

AgentRequest AgentRequest::reset(const Strings &units) {
  return {.action = action::reset, .units = units};
}

AgentRequest AgentRequest::run(const Strings &units, const Strings &words) {
  return {.action = action::run, .units = units, .words = words};
}

AgentRequest AgentRequest::rewire(const RewiringPhase &phase) {
  return {.action = action::rewire,
          .words = {phase.phase, std::to_string(phase.token), phase.spec}};
}

Result<RewiringPhase> AgentRequest::rewiring_phase() const {
  const auto token = words.size() == 3 ? parse_unsigned(words[1]) : std::nullopt;
  if (!token ||
      !contains(Strings{rewiring::check, rewiring::disconnect, rewiring::connect}, words[0]))
    return fail("the request is damaged");
  return RewiringPhase{words[0], *token, words[2]};
}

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
    if (!board.model.shell_choices.empty())
      seconds += board.model.load_timeout_s + board.model.clean_timeout_s;
  }
  for (const Unit &unit : layout.units()) {
    const Model &model = layout.model_of(unit);
    seconds += model.load_timeout_s + model.clean_timeout_s;
  }
  return seconds;
}

}  // namespace sfpga
