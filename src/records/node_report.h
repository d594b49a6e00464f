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
// The job has loaded or reset a unit.
inline const std::string changed = "changed";
// The job has asked for other links.
inline const std::string rewired = "rewired";
}  // namespace node_event

struct NodeReport {
  JobRun job;
  std::string node;
  std::string event;
  std::uint64_t load_ms = 0;
  std::string error;
  std::vector<RecordedDesign> holds;  // For `changed`, and for designs that were read at the start.
  bool is_nodes_fault = false;        // The error is no mistake of the job's.
  bool has_load_hung = false;         // Unless its design is the cause of this.
  std::string links = {};             // For `rewired`: the spec.
  Strings reused = {};
  // From the node that has loaded the job's slots.
  std::uint64_t slots_load_ms = 0;
  std::vector<RecordedDesign> slots_hold = {};
  bool slots_may_be_busy = false;  // It has given up waiting for sfpgad.
  // The error is that the node can serve no slots, whatever the boards do.
  bool lacks_pool = false;
  LoadTally later = {};          // For `changed`: all so far.
  std::string failed_unit = {};  // If the error is that of a load.
  bool is_of_slot = false;       // That is a slot's name.
  bool is_refusal = false;       // Nothing here tells whether it or the design is at fault.
};

std::string encode_report(const NodeReport &report);
bool is_report(std::string_view comment);
Result<NodeReport> decode_report(std::string_view comment);
void apply_report(const NodeReport &report, JobRecord &record);

}  // namespace sfpga
