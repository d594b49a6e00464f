// SPDX-License-Identifier: GPL-2.0-or-later
// What is asked of sfpgad: one request and one reply on each connection. sfpgad/handlers.cc says
// who may ask for what.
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

// These are the requests' names as they are sent.
namespace action {
inline const std::string ping = "ping";
inline const std::string inventory = "inventory";
inline const std::string health = "health";
inline const std::string routine_health = "routine_health";
inline const std::string exercise = "exercise";
inline const std::string claim = "claim";
inline const std::string prepare = "prepare";
inline const std::string load_for_step = "load_for_step";
inline const std::string review = "review";
inline const std::string release = "release";
inline const std::string prepare_slots = "prepare_slots";
inline const std::string expect_leases = "expect_chores";
inline const std::string describe = "describe";
inline const std::string load = "load";
inline const std::string reset = "reset";
inline const std::string run = "run";
inline const std::string rewire = "rewire";
}  // namespace action

// Each phase is done on all of a job's nodes before the next, as a switch may refuse a new link
// whose other end still has its old one.
namespace rewiring {
inline const std::string check = "check";
inline const std::string disconnect = "disconnect";
inline const std::string connect = "connect";
}  // namespace rewiring

struct RewiringPhase {
  std::string phase;
  // The phases of one rewiring share this. Of two rewirings at once, that with the higher goes on.
  std::uint64_t token = 0;
  std::string spec;
};

// All requests have this one form on the wire, and are made by the functions here. With a request's
// designs come their user_files(), as open files.
struct AgentRequest {
  std::string action;
  JobRun job = {};
  std::uint32_t uid = 0;
  Strings units = {};
  Designs designs = {};
  bool may_bring_designs = false;
  Channel channel = no_channel;
  Strings words = {};
  Network network = {};
  bool always_loads = false;
  bool yields_to_cleaning = false;
  SlotGrant grant = {};
  Fields shells = {};

  static AgentRequest ping() { return {action::ping}; }
  // Looks for the boards, creates missing device nodes, and publishes the inventory.
  static AgentRequest inventory() { return {action::inventory}; }
  // Probes every board, tries to recover the units that are unhealthy, and tells those that still
  // are. It `is_routine` when no person has asked for it.
  static AgentRequest health(bool is_routine);
  // Loads, reads back, resets and cleans one unit that no job has.
  static AgentRequest exercise(const std::string &unit, const Designs &designs);

  // Reserves a job's units, and closes those that are not clean. It does not wait for the hardware.
  static AgentRequest claim(const Allocation &allocation, const std::string &node,
                            std::uint32_t uid);
  // Claims, cleans, loads and connects a job's units.
  static AgentRequest prepare(const Allocation &allocation, const std::string &node,
                              std::uint32_t uid, const Designs &designs);
  // Loads a step's units. The caller keeps the job's other steps away for as long as it lives.
  static AgentRequest load_for_step(const JobRun &job, std::uint32_t step, const Strings &units,
                                    const Designs &designs);
  // Reads a job's units back, and tells slurmctld what the job has loaded.
  static AgentRequest review(std::uint32_t job_id);
  // Takes a job's units back. They are cleaned after the reply, and so are those that it was
  // `given` and may never have claimed.
  static AgentRequest release(std::uint32_t job_id, const Strings &given = {});

  // Cleans and loads a job's slots, for all its nodes.
  static AgentRequest prepare_slots(const Allocation &allocation, std::uint32_t uid,
                                    const Designs &designs);
  // Says that a job with slots has ended here, so that slurmctld will soon offer leases.
  static AgentRequest expect_leases() { return {action::expect_leases}; }

  // The rest are for a process of a job, which sfpgad knows from the kernel and not from the
  // request. No units stand for all that the job has on the node.

  // Tells the job's units and its channel.
  static AgentRequest describe() { return {action::describe}; }
  static AgentRequest load(const Strings &units, const Designs &designs);
  static AgentRequest reset(const Strings &units);
  // Runs a site's action. `words` are its name, and its argument if it has one.
  static AgentRequest run(const Strings &units, const Strings &words);
  static AgentRequest rewire(const RewiringPhase &phase);
  Result<RewiringPhase> rewiring_phase() const;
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
  Cause cause = Cause::unspecified;
  std::string failed_unit;

  // For `claim`, a job that is still alive holds some of the units. For `health`, the recovery goes
  // on. For `rewire`, another rewiring has overtaken this one. For `release`, slurmctld has yet to
  // hear that the channel is left up.
  bool busy = false;
  // These two are for a claim that is busy.
  bool is_own_work = false;  // Only sfpgad itself is in the way.
  Strings cleaning;          // The claim has yielded to the cleaning of these units.

  std::vector<PreparedUnit> units;
  std::uint64_t load_ms = 0;
  std::vector<RecordedDesign> holds;  // There is one for each unit that was prepared.
  Strings reused;                     // These units had their design already.
  std::vector<ShellSwitch> switches;
  Channel channel = no_channel;
  // For `rewire`, these two are as they were before it.
  Network network;
  std::uint64_t rewiring = 0;

  std::string output;  // A site's action has printed this.
  std::vector<ExerciseStep> steps;
  Outages faults;
};

// One request as sfpgad has received it.
struct Call {
  AgentRequest request;
  std::vector<FileDescriptor> files;
  Caller caller;
};

std::string encode_request(const AgentRequest &request);
Result<AgentRequest> decode_request(std::string_view text);
std::string encode_reply(const AgentReply &reply);
Result<AgentReply> decode_reply(std::string_view text);

// Gives a time that lets a request wait behind one load and one cleaning of every unit, one action
// and one restoring of every board, the copying, and the fabric.
unsigned longest_wait_s(const Config &config, const Layout &layout);

// The agent of one node name keeps its socket here, and what it publishes.
inline Path agent_dir(const Config &config, const std::string &node) {
  return config.run_dir / node;
}
inline Path agent_socket(const Path &agent_dir) { return agent_dir / "socket"; }
inline Path work_folder(const Path &agent_dir) { return agent_dir / "work"; }
inline Path inventory_file(const Path &agent_dir) { return agent_dir / "inventory"; }

inline Inventory published_inventory(const Path &agent_dir, const Inventory &otherwise) {
  return read_inventory(inventory_file(agent_dir), otherwise).value_or(otherwise);
}

}  // namespace sfpga
