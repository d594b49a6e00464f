// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's internal headers, made fit for C++. Include this after every other header: it brings
// macros with everyday names. It needs no C++ runtime, unlike internals.h.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <string_view>

#include "slurm/opaque.h"

// NOLINTBEGIN
#ifdef __clang__
#pragma clang diagnostic ignored "-Wreserved-user-defined-literal"  // "text"MACRO is valid C.
#endif
extern "C" {
#define operator slurm_operator  // These headers use it as a parameter's name.
#include "config.h"
// clang-format off
#include "src/common/slurm_protocol_defs.h"
#include "src/common/assoc_mgr.h"
#include "src/common/group_cache.h"
#include "src/common/identity.h"
#include "src/common/job_record.h"
#include "src/common/read_config.h"
#include "src/common/run_in_daemon.h"
#include "src/common/slurm_opt.h"
#include "src/common/uid.h"
#include "src/common/xstring.h"
#include "src/interfaces/accounting_storage.h"
#include "src/interfaces/cgroup.h"
#include "src/interfaces/gres.h"
#include "src/interfaces/prep.h"
#include "src/interfaces/select.h"
#include "src/slurmctld/slurmctld.h"
#include "src/slurmctld/fed_mgr.h"
#include "src/slurmctld/job_scheduler.h"
#include "src/slurmctld/licenses.h"
#include "src/slurmctld/locks.h"
#include "src/slurmctld/node_scheduler.h"
#include "src/slurmctld/reservation.h"
#include "src/slurmctld/state_save.h"
#include "src/slurmd/slurmd/slurmd.h"
#include "src/stepmgr/gres_stepmgr.h"
#include "src/stepmgr/srun_comm.h"
#include "src/stepmgr/stepmgr.h"
// clang-format on
#undef operator
#if SLURM_SERIES_FROM(25, 5)
extern list_t *cluster_license_list;  // No header has it any more.
#endif

// srun, sbatch and every daemon load our libraries, and each of these exists in only some of them.
// Functions are bound at their first call, but data is bound at load unless it is weak.
#pragma weak accounting_enforce
#pragma weak acct_db_conn
#pragma weak cluster_license_list
#pragma weak conf
#pragma weak default_part_loc
#pragma weak fed_mgr_fed_rec
#pragma weak idle_node_bitmap
#pragma weak job_list
#pragma weak last_job_update
#pragma weak last_part_update
#pragma weak last_resv_update
#pragma weak last_node_update
#pragma weak ping_nodes_now
#pragma weak resv_list
#pragma weak slurmctld_config
}
// NOLINTEND

namespace sfpga::slurm {

// What Slurm frees must come from its allocator.
template <typename T>
T *allocate(std::size_t count = 1) {
  return static_cast<T *>(xcalloc(count, sizeof(T)));
}

// Gives one of Slurm's own options in sbatch, salloc or srun, of which SPANK tells nothing. It is
// null if the option was not given, and is otherwise the caller's to xfree().
inline char *copy_client_option(const char *name) {
  auto *options = static_cast<slurm_opt_t *>(dlsym(RTLD_DEFAULT, "opt"));
  return options != nullptr && slurm_option_isset(options, name) ? slurm_option_get(options, name)
                                                                 : nullptr;
}

inline bool is_our_switch() {
  return slurm_conf.switch_type != nullptr &&
         std::string_view(slurm_conf.switch_type).ends_with("fpga");
}

inline Allocation *allocation_of(const job_record_t &job) {
  return static_cast<Allocation *>(job.switch_jobinfo);
}

inline std::uint32_t ended_job_id(const job_env_t &job) {
#if SLURM_SERIES_FROM(25, 11)
  return job.step_id.job_id;
#else
  return job.jobid;
#endif
}

}  // namespace sfpga::slurm
