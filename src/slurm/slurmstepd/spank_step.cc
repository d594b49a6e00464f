// SPDX-License-Identifier: GPL-2.0-or-later
// What SPANK tells of a step, and the variables that a task is given through it.
#include "slurm/hooks/client.h"
#include "slurm/slurmstepd/step.h"

#include <slurm/slurm.h>

#include <array>

namespace sfpga::slurm {
namespace {

template <typename T>
Result<T> item(spank_t spank, spank_item_t which) {
  T value{};
  if (spank_get_item(spank, which, &value) == ESPANK_SUCCESS) return value;
  return fail("Slurm withholds SPANK item {}", static_cast<int>(which));
}

// The user could forge this variable, and would only see more or fewer of the step's own devices.
bool binds_fpgas(spank_t spank) {
  std::array<char, 1024> value{};
  return spank_getenv(spank, "SLURM_TRES_BIND", value.data(), value.size()) == ESPANK_NOSPACE ||
         std::string_view(value.data()).find("gres/fpga:") != std::string_view::npos;
}

// Our variables in a task's environment are those of the job from which it was submitted.
Status forget_inherited_variables(spank_t spank, bool has_units) {
  for (const std::string &name :
       our_variables_among(TRY(item<char **>(spank, S_JOB_ENV)), has_units))
    spank_unsetenv(spank, name.c_str());
  return {};
}

Result<Credentials> credentials_of(spank_t spank) {
  gid_t *groups = nullptr;
  int group_count = 0;
  spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &group_count);
  const auto uid = TRY(item<uid_t>(spank, S_JOB_UID));
  const auto gid = TRY(item<gid_t>(spank, S_JOB_GID));
  return Credentials{uid, gid, {groups, groups + group_count}};
}

Result<std::string> designs_of_step(spank_t spank) {
  const std::string prefix = std::string(step_designs_variable) + "=";
  for (char **entry = TRY(item<char **>(spank, S_JOB_ENV)); *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with(prefix)) return *entry + prefix.size();
  }
  return "";
}

}  // namespace

Result<std::size_t> task_of(spank_t spank) {
  return static_cast<std::size_t>(TRY(item<int>(spank, S_TASK_ID)));
}

Status start_step(spank_t spank) {
  const auto job_id = TRY(item<std::uint32_t>(spank, S_JOB_ID));
  const auto step_id = TRY(item<std::uint32_t>(spank, S_JOB_STEPID));
  const Credentials user = TRY(credentials_of(spank));
  if (step_id == SLURM_EXTERN_CONT) return begin_job(job_id, user);
  const auto task_count = TRY(item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT));
  StepKind step{job_id, task_count, step_id == SLURM_BATCH_SCRIPT, binds_fpgas(spank), user};
  if (step_id <= SLURM_MAX_NORMAL_STEP_ID) {
    step.id = step_id;
    step.designs = TRY(designs_of_step(spank));
  }
  begin_step(step);
  return {};
}

void note_fork(spank_t spank) {
  note_extern_step_is_up();
  if (const auto task = task_of(spank)) note_task_is_confined(*task);
}

Status set_variables(spank_t spank) {
  const auto variables = TRY(task_of(spank).and_then(task_variables));
  TRY(forget_inherited_variables(spank, variables.contains("SLURM_FPGA_UNITS")));
  spank_unsetenv(spank, step_designs_variable);
  for (const auto &[name, value] : variables) {
    if (spank_setenv(spank, name.c_str(), value.c_str(), 1) != ESPANK_SUCCESS) {
      return fail("cannot set {}", name);
    }
  }
  return {};
}

}  // namespace sfpga::slurm
