// SPDX-License-Identifier: GPL-2.0-or-later
// What a job's extern step leaves for its other steps and its epilog, in slurmd's spool folder.
//
// The extern step keeps the file locked until the units are ready. So a task waits in the kernel,
// and wakes also if the extern step dies.
#pragma once

#include <string>
#include <vector>

#include "protocol/request.h"
#include "slurm/node_setup.h"

namespace sfpga::slurm {

struct Readiness {
  std::string agent_dir;  // It is empty where the job has no units.
  Channel channel = no_channel;
  std::vector<PreparedUnit> units;
  std::string error;  // It says why no task may start, after the name of the node at fault.
  Strings given;      // These are the job's units, prepared or not.
  ChannelDevices channel_devices;
  bool has_ports = false;      // A fabric connects ports of the job on this node.
  SlotGrant remote;            // It lacks the grant's designs and nodes.
  std::string pool_agent_dir;  // It is empty where the job has no slots.
  std::string own_cgroup;      // See SlotUser.
  JobRun unprepared;           // This is the job, until its extern step has settled the file.
};

inline bool expects_units(const Allocation &allocation, const std::string &node,
                          const NodeSetup &setup) {
  return !allocation.type.empty() && !setup.is_plain &&
         (!allocation.has_bare_nodes || allocation.units.contains(node));
}

// Gives a readiness with neither prepared units nor an error.
Readiness bare_readiness(const Allocation &allocation, const std::string &node,
                         const NodeSetup &setup);

// These paths need no fpga.yaml, so a mistake there does not keep a job from being cleaned up.
Path readiness_file(std::uint32_t job_id);
// This file says that the job's batch step has begun.
Path batch_mark(std::uint32_t job_id);
void remove_job_files(std::uint32_t job_id);

// Creates and locks the file, which has `interim` until settle_readiness().
Result<FileDescriptor> create_readiness(const Path &file, const Readiness &interim);
// Unlocks the file even if it cannot be written.
Status settle_readiness(int file, const Readiness &readiness);

// Waits until the file is settled, which read_readiness() does not.
Result<Readiness> await_readiness(int file);
Result<Readiness> read_readiness(int file);

struct ReadinessSoFar {
  Result<Readiness> readiness;  // It is an error only if the file is settled.
  bool is_settled = false;
};

// Waits only if the file is being settled just now.
ReadinessSoFar readiness_so_far(int file);

}  // namespace sfpga::slurm
