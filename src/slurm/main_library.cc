// SPDX-License-Identifier: GPL-2.0-or-later
// The way into libsfpga-slurm.so, at which every exception stops.
#include "configured.h"
#include "slurm/client/job_environment.h"
#include "slurm/client/options.h"
#include "slurm/guard.h"
#include "slurm/slurmctld/controller.h"
#include "slurm/slurmd/slurmd.h"
#include "slurm/switch_info.h"

namespace sfpga::slurm {

extern "C" const MainLibrary sfpga_main_library;
constexpr MainLibrary sfpga_main_library{
    .release = SFPGA_VERSION,
    .info = &info_hooks,

    .restore_controller = [] { guarded(restore_controller); },
    .retire_controller = [] { guarded(retire_controller); },
    .may_start_job =
        [](job_record &job) {
          bool may_start = false;
          guarded([&] { may_start = may_start_job(job); });
          return may_start;
        },
    .start_job = [](job_record &job) { guarded([&] { start_job(job); }); },
    .complete_job = [](job_record &job) { guarded([&] { complete_job(job); }); },

    .report_units =
        [](list_t *gres_records, void *node_config) {
          return guarded_status([=] {
            report_units(gres_records, node_config);
            return check_switch_is_ours();
          });
        },
    .check_node_is_confined = [] { return guarded_status(check_node_is_confined); },
    .send_node_setup = send_node_setup,
    .has_agent =
        [] { return !node_setup().agent_dir.empty() || !node_setup().pool_agent_dir.empty(); },
    .release_job = [](std::uint32_t job_id) { guarded([=] { return release_job(job_id); }); },

    .forget_inherited_variables = [] { guarded(forget_inherited_variables); },
    .note_option =
        [](int id, const char *value) {
          return guarded_status([=] { return note_option(static_cast<option::Id>(id), value); });
        },
    .send_options =
        [](spank_t spank) { return guarded_status([=] { return send_options(spank); }); },
    .announce_loads = [] { guarded(announce_loads); },
    .point_out_misspelt_option =
        [](std::size_t taken) {
          guarded([=] { point_out_misspelt_option(option_names(), taken); });
        },
};

}  // namespace sfpga::slurm
