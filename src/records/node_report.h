// SPDX-License-Identifier: GPL-2.0-or-later
// The call by which a node tells slurmctld how a job is doing there. Slurm has no call for plugins,
// so the node sends an update of the job's AdminComment, which job_submit/fpga intercepts.
#pragma once

#include "records/job_record.h"

namespace sfpga {

namespace node_event {
// The job's extern step has started.
inline const std::string begun = "begun";
// The units have not been ready for some seconds.
inline const std::string waiting = "waiting";
// The units are ready, or there is an error.
inline const std::string prepared = "prepared";
// The batch script, which this node is to run, has not come.
inline const std::string no_script = "no_script";
// The batch step's slurmstepd has ended, and the job has not.
inline const std::string script_gone = "script_gone";
// The job has loaded or reset a unit.
inline const std::string changed = "changed";
// The job has asked for other links.
inline const std::string rewired = "rewired";
}  // namespace node_event

// A node repeats itself so often while a job waits. This is far more than a batch step takes to
// follow its extern step, and less than the shortest time limit.
inline constexpr std::chrono::seconds report_interval(15);

struct NodeReport {
  JobRun job;
  std::string node;
  std::string event;
  std::uint64_t load_ms = 0;
  std::string error;
  std::vector<RecordedDesign> holds;  // This is for `changed`, and for designs read at the start.
  bool is_nodes_fault = false;        // The error is no mistake of the job's.
  bool has_load_hung = false;         // The node is at fault, unless the design hangs boards.
  std::string links = {};             // This is the new spec, for `rewired`.
  Strings reused = {};
  // These three come from the node that has loaded the job's slots.
  std::uint64_t slots_load_ms = 0;
  std::vector<RecordedDesign> slots_hold = {};
  bool slots_may_be_busy = false;  // The node has given up waiting for sfpgad.
  // The error is that the node can serve no slots, whatever the boards do.
  bool lacks_pool = false;
  LoadTally later = {};          // This counts all loads so far, for `changed`.
  std::string failed_unit = {};  // This is set if the error is that of a load.
  bool is_of_slot = false;       // The error is about the slots, so `failed_unit` is a slot.
  std::vector<ShellSwitch> switches = {};
  bool is_refusal = false;  // The node cannot tell whether unit or design is at fault.
};

inline const std::string interrupted_preparation = "preparing the FPGAs was interrupted";
// Gives the report that others make for an extern step that has died before it could.
NodeReport lost_extern_step(const JobRun &job, const std::string &node);

std::string encode_report(const NodeReport &report);
bool is_report(std::string_view comment);
Result<NodeReport> decode_report(std::string_view comment);
void apply_report(const NodeReport &report, JobRecord &record);

}  // namespace sfpga
