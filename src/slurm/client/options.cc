// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/options.h"

#include "bitstream/resolve.h"
#include "bitstream/snapshots.h"
#include "core/links.h"
#include "core/progress.h"
#include "core/slot_request.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/site_files.h"
#include "slurm/guard.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

namespace {

std::vector<std::vector<RecordedDesign>> designs_taken;  // For each component.

bool has_taken_links = false;
bool has_taken_slots = false;

Failure slots_not_for_a_step() {
  return fail(
      "--fpga-remote gives slots to a job, not to a step; give it to the sbatch or salloc that "
      "makes the job");
}

Failure links_not_for_a_step() {
  return fail(
      "--fpga-links are made when a job starts, not for a step; give them to the sbatch or salloc "
      "that makes the job, or use 'sfpga links set'");
}

Failure not_for_a_step() {
  return fail(
      "--fpga-bitstream is loaded when a job starts, not for a step; give it to the "
      "sbatch or salloc that makes the job");
}

Result<Binding> parse_binding(std::string_view option) {
  if (option == "submit") return Binding::at_submit;
  if (option == "start") return Binding::at_start;
  return fail("--fpga-bind is {}; use submit or start", quote(option));
}

Status keep_snapshots(const Config &config, Designs &designs) {
  if (user_files(designs).empty()) return {};
  const Path folder = TRY(Snapshots::folder_for(config, text_of(slurm_conf.cluster_name)));
  if (folder.empty()) return {};
  const Snapshots snapshots(folder);
  // First, since it may make the room. What it cannot do now, a later submit does.
  static_cast<void>(snapshots.expire(config.snapshot_days, own_submit_times));
  if (const Status kept = snapshots.keep(designs); !kept) {
    return fail(
        "cannot keep a snapshot: {}. Name another folder in SFPGA_SNAPSHOT_DIR, or give "
        "--fpga-bind=start",
        kept.error().message);
  }
  return {};
}

}  // namespace

bool declines_gres() { return to_lower(client_option("gres")) == "none"; }

Result<std::string> take_designs(std::string_view name, std::string_view option,
                                 std::string_view bind_option, bool in_srun) {
  if (in_srun && std::getenv("SLURM_JOB_ID") != nullptr) return not_for_a_step();
  const Binding binding = TRY(parse_binding(bind_option));
  const Config config = TRY(load_config(site_config_file()));
  const auto encode = [&]() -> Result<std::string> {
    Designs designs = TRY(resolve_for_job(option, config, binding, client_option("array")));
    designs_taken.push_back(recorded(designs));
    TRY(encode_designs(designs));  // For its limits, before anything is copied.
    if (binding == Binding::at_submit) TRY(keep_snapshots(config, designs));
    return encode_designs(designs);
  };
  return within(name, with_progress(fmt::format("reading {}", option), encode));
}

Result<std::string> take_remote(std::string_view option, bool in_srun) {
  if (in_srun && std::getenv("SLURM_JOB_ID") != nullptr) return slots_not_for_a_step();
  has_taken_slots = true;
  return TRY(parse_slot_request(option)).text();
}

Result<std::string> take_links(const Strings &options, bool in_srun) {
  if (in_srun && std::getenv("SLURM_JOB_ID") != nullptr) return links_not_for_a_step();
  has_taken_links = true;
  return within("--fpga-links", tidy_links(join(options)));
}

void announce_loads() {
  Strings labels;
  for (const auto &designs : designs_taken) {
    for (const RecordedDesign &design : designs) {
      if (!contains(labels, design.label())) labels.push_back(design.label());
    }
  }
  if (!labels.empty() && is_able_terminal(STDERR_FILENO))
    log_info(fmt::format("the tasks start once {} {} loaded", join(labels, ", "),
                         labels.size() == 1 ? "is" : "are"));
}

Status check_options_were_used(std::uint32_t job_id) {
  if (client_option("jobid") == std::to_string(job_id)) {
    if (has_taken_links) return links_not_for_a_step();
    if (has_taken_slots) return slots_not_for_a_step();
  }
  if (designs_taken.empty()) return {};
  const auto job = view_job(job_id);
  // Which component took which is not known here.
  if (!job || job->is_component || has_taken_slots || !job->record.error.empty() ||
      contains(designs_taken, job->record.designs))
    return {};
  return not_for_a_step();
}

}  // namespace sfpga::slurm
