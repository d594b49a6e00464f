// SPDX-License-Identifier: GPL-2.0-or-later
// What a job's extern step leaves for its other steps and its epilog, in slurmd's spool folder.
//
// The extern step keeps the file locked until the units are ready. So a task waits in the kernel,
// and wakes also if the extern step dies.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/request.h"
#include "slurm/slurmd/node_setup.h"

namespace sfpga::slurm {

struct Readiness {
  std::string agent_dir;  // Empty where the job has no units.
  Channel channel = no_channel;
  std::vector<PreparedUnit> units;
  std::string error;  // Why no task of the job may start, after the name of the node at fault.
  Strings given;      // The units, prepared or not.
  ChannelDevices channel_devices;
  bool has_ports = false;      // On this node, which a fabric connects.
  SlotGrant remote;            // Without its designs and its nodes.
  std::string pool_agent_dir;  // Empty where the job has no slots.
  std::string own_cgroup;      // See SlotUser.
};

inline bool expects_units(const Allocation &allocation, const std::string &node,
                          const NodeSetup &setup) {
  return !allocation.type.empty() && !setup.is_plain &&
         (!allocation.has_bare_nodes || allocation.units.contains(node));
}

// With neither prepared units nor an error.
Readiness bare_readiness(const Allocation &allocation, const std::string &node,
                         const NodeSetup &setup);

// A new file, locked, that holds `interim` until settle_readiness().
Result<FileDescriptor> create_readiness(const Path &file, const Readiness &interim);
// Unlocks it even if it cannot be written.
Status settle_readiness(int file, const Readiness &readiness);

// Waits until it is settled.
Result<Readiness> await_readiness(int file);
// Does not wait.
Result<Readiness> read_readiness(int file);

struct ReadinessSoFar {
  Result<Readiness> readiness;  // An error only if it is settled.
  bool is_settled = false;
};

// Waits only if it is being settled just now.
ReadinessSoFar readiness_so_far(int file);

Status release_slots(std::uint32_t job_id, const std::string &node, const Readiness &readiness);
Status release_units(std::uint32_t job_id, const std::string &node, const Readiness &readiness);

}  // namespace sfpga::slurm
