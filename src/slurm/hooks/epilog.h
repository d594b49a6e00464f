// SPDX-License-Identifier: GPL-2.0-or-later
// Has slurmd call prep/fpga at the end of each job. An epilog in SPANK would do the same, but Slurm
// starts a slurmstepd for that, after every job on every node.
#pragma once

namespace sfpga::slurm {

// Runs in slurmd, before that loads its PrEp plugins. It adds ours to slurmd's own copy of
// PrepPlugins, so that slurm.conf need not name a plugin that a node may lack during an upgrade.
void add_prep_plugin() noexcept;
// Runs once slurmd has read that list, and restores it, since each slurmstepd is sent it too.
void note_prep_plugin_is_loaded() noexcept;

}  // namespace sfpga::slurm
