// SPDX-License-Identifier: GPL-2.0-or-later
// The select plugin's way into this library. It wraps two of cons_tres's hooks: the one that
// chooses a job's nodes, and the one that counts what nodes have allocated.
#pragma once

using SelectHook = void (*)();

struct SelectWrapper {
  // Loads the next select_cons_tres.so in PluginDir. Gives 0 on success.
  int (*open)() noexcept;
  void (*close)() noexcept;
  SelectHook (*find)(const char *name) noexcept;
};

extern "C" const SelectWrapper sfpga_select_wrapper;

namespace sfpga::slurm {

// Slurm says little when it skips a plugin, and runs its own cons_tres instead.
bool is_select_wrapped();

}  // namespace sfpga::slurm
