// SPDX-License-Identifier: GPL-2.0-or-later
// What Slurm's hooks ask of sfpgad: one request and one reply on each connection.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/allocation.h"
#include "core/config.h"
#include "core/inventory.h"

namespace sfpga {

namespace action {
// Look for the boards, create missing device nodes, and publish the inventory.
inline const std::string inventory = "inventory";
// Reserve a job's units, and close those that are not clean. It does not wait for the hardware.
inline const std::string claim = "claim";
// Claim, clean and load a job's units. Each user's file among the designs comes as an open file.
inline const std::string prepare = "prepare";
// Take back the units of a job, named by its id alone. They are cleaned after the reply.
inline const std::string release = "release";
// Only answer.
inline const std::string ping = "ping";
}  // namespace action

struct AgentRequest {
  std::string action;
  JobRun job;
  std::uint32_t uid = 0;
  Strings units;
  Designs designs;
};

struct PreparedUnit {
  std::string name;
  std::string address;
  Strings devices;
  std::string bitstream;  // The copy that was loaded, or empty.
};

struct AgentReply {
  std::string error;
  std::vector<PreparedUnit> units;
  std::uint64_t load_ms = 0;
  bool busy = false;  // For a claim: a job that is still alive holds some of the units.
};

std::string encode_request(const AgentRequest &request);
Result<AgentRequest> decode_request(std::string_view text);
std::string encode_reply(const AgentReply &reply);
Result<AgentReply> decode_reply(std::string_view text);

// Where the agent of one node name keeps its socket and its inventory.
inline Path agent_dir(const Config &config, const std::string &node) {
  return config.run_dir / node;
}
inline Path agent_socket(const Path &agent_dir) { return agent_dir / "socket"; }
inline Path inventory_file(const Path &agent_dir) { return agent_dir / "inventory"; }

}  // namespace sfpga
