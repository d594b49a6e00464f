// SPDX-License-Identifier: GPL-2.0-or-later
// The --fpga-* options as far as every client must know them, and the variables that they become.
#pragma once

#include <array>
#include <cstdint>

#include "slurm/hooks/libraries.h"

namespace sfpga::slurm {

// An option's place in `client_options`.
namespace option {
enum Id : std::uint8_t {
  bitstream,
  binding,
  links,
  more_links,
  reload,
  reuse,
  remote,
  remote_bitstream,
  count
};
}  // namespace option

struct ClientOption {
  const char *name;
  const char *value;  // It is null for an option that needs none.
  const char *usage;
};

inline constexpr std::array<ClientOption, option::count> client_options{{
    {"fpga-bitstream", "DESIGN[,DESIGN...]",
     "load a file or a catalogue design before the job or step starts: one for all, or one for "
     "each "
     "unit of a node; %a is the array task id"},
    {"fpga-bind", "submit|start", "when the files of --fpga-bitstream are read (default: submit)"},
    {"fpga-links", "SPEC",
     "wire the units' ports: pair, ring, clique, torus:XxY, or links such as "
     "n00:acl0:ch0-n01:acl0:ch0 and n00:acl0:ch1-eth"},
    {"fpgalink", "SPEC", "adds to --fpga-links, and can be given several times"},
    {"fpga-reload", nullptr, "load even a reusable design that the unit holds already"},
    {"fpga-reuse", nullptr,
     "a reset restores the design, so skip the load if your last job left it in the unit"},
    {"fpga-remote", "POOL[:N]",
     "ask for N slots (default: 1) of a pool of network-attached boards"},
    {"fpga-remote-bitstream", "DESIGN[,DESIGN...]",
     "as --fpga-bitstream, for the slots of a job that has local FPGAs too"},
}};

// These variables of the job's SPANK environment go from the client to slurmctld.
inline constexpr const char *designs_variable = "SFPGA_DESIGNS";
inline constexpr const char *links_variable = "SFPGA_LINKS";
inline constexpr const char *reload_variable = "SFPGA_RELOAD";
inline constexpr const char *remote_variable = "SFPGA_REMOTE";
inline constexpr const char *remote_designs_variable = "SFPGA_REMOTE_DESIGNS";
// sbatch and salloc set this. A job that has it and no script is one that salloc waits for.
inline constexpr const char *allocator_variable = "SFPGA_ALLOCATOR";
// This is set for --gres=none, of which slurmctld would hear nothing.
inline constexpr const char *no_gres_variable = "SFPGA_NO_GRES";
// This is set if a person watches the client.
inline constexpr const char *terminal_variable = "SFPGA_TERMINAL";

// An srun inside a job sends its designs to the nodes in this variable of the step's environment.
// Slurm passes on each variable with this prefix, whatever --export says.
inline constexpr const char *step_designs_variable = "SLURM_FPGA_STEP_DESIGNS";

// scrontab has no SPANK environment for its jobs, and Slurm crashes if it is asked for that there.
bool has_job_environment() noexcept;

// Runs in a client, before that reads its options.
void start_client(spank_t spank) noexcept;
// Runs in a client and in slurmstepd. Gives 0 or -1, as the next does.
int register_options(spank_t spank) noexcept;
// Counts the calls of the next.
std::size_t components_so_far() noexcept;

// Runs in a client, once for each component. Checks the options, and attaches them to the job.
int finish_component(spank_t spank) noexcept;

}  // namespace sfpga::slurm
