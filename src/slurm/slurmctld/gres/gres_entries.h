// SPDX-License-Identifier: GPL-2.0-or-later
// The fpga entries in a list of GRES that a job or a reservation has: one for each type.
#pragma once

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

std::vector<gres_job_state_t *> fpga_entries(list_t *gres_list);
// Null if there is none.
gres_job_state_t *entry_of_type(const std::vector<gres_job_state_t *> &entries,
                                const std::string &type);
// It asks for no unit.
gres_job_state_t &add_fpga_entry(list_t *&gres_list, const std::string &type);
// An empty one removes it.
void set_type(gres_job_state_t &entry, const std::string &type);

// Whether its allocated arrays reach the job's node at `offset`.
bool covers(const gres_job_state_t &entry, std::size_t offset);
Bits allocated_bits(const std::vector<gres_job_state_t *> &entries, std::size_t offset);

// What a test has selected, by the node's index. Slurm allocates that when the job starts.
std::uint64_t selected_count(const gres_job_state_t &entry, std::size_t index);
void select_bits(gres_job_state_t &entry, std::size_t index, std::size_t bit_count,
                 const Bits &bits);

}  // namespace sfpga::slurm
