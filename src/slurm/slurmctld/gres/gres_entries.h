// SPDX-License-Identifier: GPL-2.0-or-later
// The fpga entries in a list of GRES that a job or a reservation has: one for each type.
#pragma once

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

std::vector<gres_job_state_t *> fpga_entries(list_t *gres_list);
// Gives null if no entry has the type.
gres_job_state_t *entry_of_type(const std::vector<gres_job_state_t *> &entries,
                                const std::string &type);
// Adds an entry that asks for no unit.
gres_job_state_t &add_fpga_entry(list_t *&gres_list, const std::string &type);
// An empty `type` removes the entry's type.
void set_type(gres_job_state_t &entry, const std::string &type);

// Tells whether the entry's allocated arrays reach the job's node at `offset`.
bool covers(const gres_job_state_t &entry, std::size_t offset);
Bits allocated_bits(const std::vector<gres_job_state_t *> &entries, std::size_t offset);

// These two go by the node's index. Slurm allocates what a test has selected when the job starts.
std::uint64_t selected_count(const gres_job_state_t &entry, std::size_t index);
void select_bits(gres_job_state_t &entry, std::size_t index, std::size_t bit_count,
                 const Bits &bits);

}  // namespace sfpga::slurm
