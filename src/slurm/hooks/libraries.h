// SPDX-License-Identifier: GPL-2.0-or-later
// The two libraries that do the work, and that a process opens only once it has FPGAs to deal with.
//
// All of slurm/hooks is libsfpga-hooks.so, which every srun, sbatch and slurmstepd loads. So that
// this costs them next to nothing, it is linked without the C++ runtime: nothing here may throw,
// use new, or have a constructor that runs at load. No hook in these tables throws either.
#pragma once

#include <cstdint>
#include <string_view>

#include "slurm/opaque.h"

extern "C" {
#include <slurm/spank.h>
}

namespace sfpga::slurm {

// Job info and step info are both an Allocation, or null for a job without FPGAs.
struct InfoHooks {
  // Gives null for a record that cannot be read.
  Allocation *(*decode)(std::string_view text);
  void (*pack)(const Allocation &info, Buffer *buffer);
  // A step gets only what identifies its job and channel, unless it is to have the `whole`.
  Allocation *(*copy)(const Allocation &info, bool whole);
  std::uint32_t (*channel)(const Allocation &info);
  void (*free)(Allocation *info);
};

// libsfpga-slurm.so serves slurmctld, slurmd, and a client that is given an option of ours.
struct MainLibrary {
  const char *release;
  const InfoHooks *info;

  void (*restore_controller)();
  void (*retire_controller)();
  bool (*may_start_job)(job_record &job);
  void (*start_job)(job_record &job);
  void (*complete_job)(job_record &job);

  int (*report_units)(list_t *gres_records, void *node_config);
  int (*check_node_is_confined)();
  void (*send_node_setup)(Buffer *buffer);
  bool (*has_agent)();
  void (*release_job)(std::uint32_t job_id);

  void (*forget_inherited_variables)();
  int (*note_option)(int id, const char *value);
  int (*send_options)(spank_t spank);
  void (*announce_loads)();
  void (*point_out_misspelt_option)(std::size_t components_taken);
};

// libsfpga-step.so serves the slurmstepds of jobs with FPGAs. It has its own copy of what little it
// needs of the C++ runtime, since loading all of that would add a twentieth to each step's start.
struct StepLibrary {
  const char *release;
  const InfoHooks *info;

  // Only a plain node has more in `rest`.
  bool (*receive_node_setup)(std::string_view text, Buffer *rest);
  // At a failure these two end the process.
  list_t *(*unit_devices)();
  list_t *(*management_devices)();
  void (*note_allocation)(const Allocation &allocation);
  void (*note_step_bits)(bitstr_t *bits);
  void (*note_task_is_bound)();
  void (*furnish_job_namespace)();

  void (*start_step)(spank_t spank);
  void (*note_fork)(spank_t spank);
  void (*await_units)(spank_t spank);
  int (*set_variables)(spank_t spank);
  void (*note_task_has_ended)();
  void (*end_job)();
};

// These open their library. If they cannot, they say why and end the process: nothing else keeps a
// step from running unconfined, or an option from being ignored.
const MainLibrary &main_library() noexcept;
const StepLibrary &step_library() noexcept;

// These give null unless the library is open already.
const MainLibrary *main_library_if_open() noexcept;
const StepLibrary *step_library_if_open() noexcept;
// This gives null if the library cannot be opened, as by a client that is older than an upgrade.
const MainLibrary *try_main_library() noexcept;

// Each of these plugins says that it was loaded, since Slurm ignores a GRES plugin that is missing.
enum class Sibling { gres_fpga, gres_fpga_mgmt, spank };
void note_loaded(Sibling sibling) noexcept;
bool is_loaded(Sibling sibling) noexcept;

}  // namespace sfpga::slurm
