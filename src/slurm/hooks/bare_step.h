// SPDX-License-Identifier: GPL-2.0-or-later
// A bare step is one whose job has nothing of ours. It only has to be denied every device.
//
// slurmd works that list out once, and sends it with the facts that it rests on. If any of them no
// longer holds, the step goes through libsfpga-step.so as any other does.
#pragma once

#include <string_view>

#include "slurm/hooks/libraries.h"

namespace sfpga::slurm {

// In slurmd's message the node's setup may be followed by a NUL and rows. A row is three texts that
// each end in a NUL: one of these, a path and a value. Numbers are written as MAJOR:MINOR.
namespace bare_row {
inline constexpr std::string_view reads = "reads";  // The file has this text, but for a line's end.
inline constexpr std::string_view is = "is";        // The device node has these numbers.
inline constexpr std::string_view deny = "deny";    // These numbers are denied.
inline constexpr std::string_view deny_any = "deny-any";  // Whatever device is there is denied.
}  // namespace bare_row

// This is our folder in SlurmdSpoolDir. A job that has anything of ours has a file in it.
inline constexpr const char *spool_folder = "fpga";
bool job_has_a_file(std::uint32_t job_id) noexcept;

// Takes what slurmd has sent, and opens the library only if it came without rows.
void receive_node_setup(Buffer *buffer) noexcept;
// Gives a library that has just been opened what it has missed.
void hand_over_node_setup(const StepLibrary &library) noexcept;

// Runs in slurmstepd, before Slurm asks for the devices. Tells whether the step is bare, for good.
bool settle_as_bare(spank_t spank) noexcept;
// Gives null unless the step is bare.
list_t *devices_denied_to_bare_step() noexcept;
inline bool is_bare_step() noexcept { return devices_denied_to_bare_step() != nullptr; }

// Tells whether an environment comes from a job with FPGAs, or may.
bool has_our_variables(char **environment) noexcept;

// These make a list for task/cgroup, which allows a device only if the step has its GRES bit.
list_t *new_device_list() noexcept;
void append_device(list_t *list, std::size_t bit, const char *path, std::uint32_t major_number,
                   std::uint32_t minor_number) noexcept;

}  // namespace sfpga::slurm
