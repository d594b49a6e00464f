// SPDX-License-Identifier: GPL-2.0-or-later
// What is asked of sfpgad: one request and one reply on each connection.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"
#include "model/inventory.h"
#include "records/allocation.h"
#include "records/job_record.h"
#include "records/job_state.h"
#include "records/node_extra.h"

namespace sfpga {

// With a request's designs come their user_files(), as open files.
namespace action {
// Look for the boards, create missing device nodes, and publish the inventory.
inline const std::string inventory = "inventory";
// Reserve a job's units, and close those that are not clean. It does not wait for the hardware.
inline const std::string claim = "claim";
// Claim, clean and load a job's units.
inline const std::string prepare = "prepare";
// Take back the units of a job, named by its id. They are cleaned after the reply, and so are
// `units`, which it may never have claimed.
inline const std::string release = "release";
// Load, read back, reset and clean one unit that no job has.
inline const std::string exercise = "exercise";
// Read back the units of a job, named by its id alone, and tell slurmctld of what it has loaded.
inline const std::string review = "review";
// Probe every board, try to recover the units that are unhealthy, and tell those that still are.
inline const std::string health = "health";
// The same, when no person has asked for it.
inline const std::string routine_health = "routine_health";
// Clean and load the slots of `grant`, for all the job's nodes.
inline const std::string prepare_slots = "prepare_slots";
// A job that had those prepared here has ended, so a chore is to be expected.
inline const std::string expect_leases = "expect_chores";
// Only answer.
inline const std::string ping = "ping";

// All the above are for root. The rest are for a process of a job, which is known from the kernel
// and not from the request. No units means all that the job has here.
inline const std::string load = "load";
inline const std::string reset = "reset";
// Run one of the site's actions.
inline const std::string run = "run";
// One of the phases of `sfpga links set`.
inline const std::string rewire = "rewire";
// Only tell the units and the channel.
inline const std::string describe = "describe";
}  // namespace action

// Each is done on all of a job's nodes before the next, as a switch may refuse a new link whose
// other end still has its old one. Of two rewirings at once, that with the higher token goes on.
namespace rewiring {
inline const std::string check = "check";
inline const std::string disconnect = "disconnect";
inline const std::string connect = "connect";
}  // namespace rewiring

struct AgentRequest {
  std::string action;
  JobRun job;
  std::uint32_t uid = 0;
  Strings units;
  Designs designs;
  bool may_bring_designs = false;
  Channel channel = no_channel;
  // For `run`: the action's name, and its argument if it has one. For `rewire`: the phase, a token
  // that the phases of one rewiring share, and the spec.
  Strings words = {};
  Network network = {};
  bool always_loads = false;
  bool yields_to_cleaning = false;  // For a claim: it is busy until the units are clean.
  SlotGrant grant = {};             // Its designs are in `designs`.
};

namespace step_outcome {
inline const std::string passed = "passed";
inline const std::string failed = "failed";
inline const std::string skipped = "skipped";
}  // namespace step_outcome

struct ExerciseStep {
  std::string name;
  std::string outcome;
  std::string detail;
  std::uint64_t ms = 0;
};

struct AgentReply {
  std::string error;
  std::vector<PreparedUnit> units;
  std::uint64_t load_ms = 0;
  // For a claim: a job that is still alive holds some of the units. For health: recovery goes on.
  // For `rewire`: another has overtaken it. For `release`: slurmctld has yet to hear that the
  // channel is left up.
  bool busy = false;
  std::vector<ExerciseStep> steps;
  std::vector<RecordedDesign> holds;  // For each unit that was prepared.
  Channel channel = no_channel;
  std::string output;                // Of an action.
  Cause cause = Cause::unspecified;  // Of the error.
  bool is_own_work = false;  // For a claim that is busy: only the agent itself is in the way.
  Outages faults;
  // For `rewire`, these two are as they were before it.
  Network network;
  std::uint64_t rewiring = 0;
  Strings reused;           // The units that held their design already.
  Strings cleaning;         // For a claim that has yielded.
  std::string failed_unit;  // Of the error.
};

std::string encode_request(const AgentRequest &request);
Result<AgentRequest> decode_request(std::string_view text);
std::string encode_reply(const AgentReply &reply);
Result<AgentReply> decode_reply(std::string_view text);

// Long enough for a request to wait behind one load and one cleaning of every unit, one action and
// one restoring of every board, for copying, and for the fabric.
unsigned longest_wait_s(const Config &config, const Layout &layout);

// Where the agent of one node name keeps its socket and what it publishes.
inline Path agent_dir(const Config &config, const std::string &node) {
  return config.run_dir / node;
}
inline Path agent_socket(const Path &agent_dir) { return agent_dir / "socket"; }
inline Path inventory_file(const Path &agent_dir) { return agent_dir / "inventory"; }

inline Inventory published_inventory(const Path &agent_dir, const Inventory &otherwise) {
  return read_inventory(inventory_file(agent_dir), otherwise).value_or(otherwise);
}

}  // namespace sfpga
