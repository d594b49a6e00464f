// SPDX-License-Identifier: GPL-2.0-or-later
// What differs between series in Slurm's public interface.
#pragma once

#include <slurm/slurm.h>

#include <cstdint>

#include "slurm/api/settings.h"
#include "slurm/opaque.h"

// The public library exports these in every series, though its headers do not declare them.
extern "C" {
extern slurm_conf_t slurm_conf;
const char *slurm_job_state_reason_string(enum job_state_reason reason);
time_t slurm_parse_time(const char *text, int past);
}

namespace sfpga::slurm {

#if SLURM_SERIES_FROM(25, 11)
inline slurm_step_id_t whole_job(std::uint32_t job_id) {
  slurm_step_id_t id{};
  id.job_id = job_id;
  id.step_id = NO_VAL;
  id.step_het_comp = NO_VAL;
  return id;
}
#endif

// Tells whether a node's daemons can be expected to answer. The node may be drained.
inline bool is_up(std::uint32_t node_state) {
  const std::uint32_t base = node_state & NODE_STATE_BASE;
  return base != NODE_STATE_DOWN && base != NODE_STATE_FUTURE &&
         (node_state & (NODE_STATE_NO_RESPOND | NODE_STATE_POWERED_DOWN)) == 0;
}

inline std::uint32_t id_of(const job_info_t &job) {
#if SLURM_SERIES_FROM(25, 11)
  return job.step_id.job_id;
#else
  return job.job_id;
#endif
}

inline job_desc_msg_t update_of_job(std::uint32_t job_id) {
  job_desc_msg_t update;
  slurm_init_job_desc_msg(&update);
#if SLURM_SERIES_FROM(25, 11)
  update.step_id = whole_job(job_id);
#else
  update.job_id = job_id;
#endif
  return update;
}

inline void free_configuration(slurm_conf_t *reply) {
#if SLURM_SERIES_FROM(26, 5)
  slurm_free_conf(reply);
#else
  slurm_free_ctl_conf(reply);
#endif
}

inline int load_job_info(job_info_msg_t **reply, std::uint32_t job_id, std::uint16_t flags) {
#if SLURM_SERIES_FROM(26, 5)
  return slurm_load_job(reply, whole_job(job_id), flags);
#else
  return slurm_load_job(reply, job_id, flags);
#endif
}

}  // namespace sfpga::slurm
