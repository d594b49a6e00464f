// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the settings that matter to us from Slurm's slurm_conf_t.
#pragma once

#include <slurm/slurm.h>

#include <string>

#include "slurm_text/slurm_settings.h"

namespace sfpga::slurm {

// Slurm's unset strings are null.
inline std::string text_of(const char *text) { return text != nullptr ? text : ""; }

inline SlurmSettings settings_of(const slurm_conf_t &conf) {
  SlurmSettings settings;
  settings.gres_types = text_of(conf.gres_plugins);
  settings.switch_type = text_of(conf.switch_type);
  settings.switch_parameters = text_of(conf.switch_param);
  settings.job_submit_plugins = text_of(conf.job_submit_plugins);
  settings.select_type = text_of(conf.select_type);
  settings.preempt_type = text_of(conf.preempt_type);
  settings.preempt_parameters = text_of(conf.preempt_params);
  settings.task_plugin = text_of(conf.task_plugin);
  settings.proctrack_type = text_of(conf.proctrack_type);
  settings.licenses = text_of(conf.licenses);
  settings.accounting_tres = text_of(conf.accounting_storage_tres);
  settings.uses_accounting = text_of(conf.accounting_storage_type).ends_with("slurmdbd");
  // The public headers have no name for the bit that enforces associations.
  settings.enforces_associations = (conf.accounting_storage_enforce & 1U) != 0;
  settings.prolog_contain = (conf.prolog_flags & PROLOG_FLAG_CONTAIN) != 0;
  settings.prolog_defer_batch = (conf.prolog_flags & PROLOG_FLAG_DEFER_BATCH) != 0;
  settings.prolog_run_in_job = (conf.prolog_flags & PROLOG_FLAG_RUN_IN_JOB) != 0;
  settings.prolog_no_hold = (conf.prolog_flags & PROLOG_FLAG_NOHOLD) != 0;
  for (const auto &[flag, name] :
       {std::pair(PROLOG_FLAG_SERIAL, "Serial"), std::pair(PROLOG_FLAG_X11, "X11"),
        std::pair(PROLOG_FLAG_FORCE_REQUEUE_ON_FAIL, "ForceRequeueOnFail")}) {
    if ((conf.prolog_flags & flag) != 0) settings.other_prolog_flags.emplace_back(name);
  }
  return settings;
}

}  // namespace sfpga::slurm
