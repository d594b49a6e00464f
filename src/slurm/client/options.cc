// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/options.h"

#include "bitstream/resolve.h"
#include "bitstream/snapshots.h"
#include "model/links.h"
#include "sched/request.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/site_files.h"
#include "slurm/guard.h"
#include "util/nearest.h"
#include "util/progress.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

namespace {

std::vector<std::vector<RecordedDesign>> designs_taken;  // It has a list for each component.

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
  return fail("--fpga-bind is {}{}; use submit or start", quote(option),
              did_you_mean(option, {"submit", "start"}));
}

// Gives "" unless this is sbatch, and its script is a file.
std::string batch_script() {
  const auto *options = static_cast<slurm_opt_t *>(dlsym(RTLD_DEFAULT, "opt"));
  if (options == nullptr || options->sbatch_opt == nullptr || options->argc < 1) return "";
  return read_regular_file(options->argv[0]).value_or("");
}

std::optional<std::string> misspelt_option(const std::string &typed, const Strings &ours) {
  if (!typed.starts_with('-')) return std::nullopt;
  const std::string name = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  if (name == gres_name || name == gres_name + "s")
    return fmt::format("there is no option {}; ask for FPGAs with --gres=fpga:TYPE:N",
                       quote(typed));
  // Shorter words are Slurm's own, or parts of several of ours.
  constexpr std::size_t shortest = 5;
  // Slurm takes the start of a name, and lists the choices itself if there are several.
  const auto is_abbreviated = [&typed](const std::string &own) { return own.starts_with(typed); };
  if (name.size() < shortest || std::ranges::any_of(ours, is_abbreviated)) return std::nullopt;
  const std::string spelled = name.starts_with(gres_name) ? "--" + name : "--fpga-" + name;
  const std::string nearest = contains(ours, spelled) ? spelled : nearest_name("--" + name, ours);
  const std::string hint = did_you_mean(nearest);
  if (hint.empty() && !name.starts_with(gres_name)) return std::nullopt;
  return fmt::format("there is no option {}{}; those for FPGAs are {}", quote(typed), hint,
                     join(ours, ", "));
}

// Drops the words of the first `count` components of a heterogeneous job.
Strings after_components(Strings words, const std::string &separator, std::size_t count) {
  auto rest = words.begin();
  while (count > 0 && rest != words.end()) count -= to_lower(*rest++) == separator ? 1U : 0U;
  words.erase(words.begin(), rest);
  return words;
}

Status keep_snapshots(const Config &config, Designs &designs) {
  if (user_files(designs).empty()) return {};
  const Path folder = TRY(Snapshots::folder_for(config, text_of(slurm_conf.cluster_name)));
  if (folder.empty()) return {};
  const Snapshots snapshots(folder);
  // Expiry comes first, since it may make the room. What it cannot do now, a later submit does.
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

Status check_gres_option() {
  // Another cluster has GRES of its own.
  if (!client_option("clusters").empty() || !client_option("cluster").empty()) return {};
  return check_gres_spelling(client_option("gres"), text_of(slurm_conf.gres_plugins));
}

Result<std::string> take_designs(std::string_view name, std::string_view option,
                                 const DesignOptions &with, bool in_srun) {
  if (in_srun && std::getenv("SLURM_JOB_ID") != nullptr) return not_for_a_step();
  const Submission job{TRY(parse_binding(with.bind)), client_option("array"),
                       client_option("chdir")};
  std::string warning;
  const Config config = TRY(load_config(site_config_file()));
  const auto encode = [&]() -> Result<std::string> {
    JobDesigns found = TRY(resolve_for_job(option, config, job));
    warning = found.warning;
    Designs &designs = found.designs;
    for (Design &design : designs) design.is_reuse_asked = with.reuse;
    designs_taken.push_back(recorded(designs));
    TRY(encode_designs(designs));  // This checks the limits before anything is copied.
    if (job.binding == Binding::at_submit) TRY(keep_snapshots(config, designs));
    return encode_designs(designs);
  };
  Result<std::string> text = within(name, with_progress(fmt::format("reading {}", option), encode));
  if (!warning.empty()) log_info(fmt::format("warning: {}: {}", name, warning));
  return text;
}

Result<std::string> take_remote(std::string_view option, bool in_srun) {
  if (in_srun && std::getenv("SLURM_JOB_ID") != nullptr) return slots_not_for_a_step();
  has_taken_slots = true;
  return TRY(parse_slot_request(option)).text();
}

Result<std::string> take_links(const Strings &options, bool in_srun) {
  if (in_srun && std::getenv("SLURM_JOB_ID") != nullptr) return links_not_for_a_step();
  has_taken_links = true;
  return within("--fpga-links", normalised_links(join(options)));
}

void point_out_misspelt_option(const Strings &ours, std::size_t components_taken) {
  const Strings typed = split(read_file("/proc/self/cmdline").value_or(""), {"\0", 1});
  Strings words = after_components(typed, ":", components_taken);
  append(words,
         after_components(directives_of(batch_script(), "#SBATCH"), "hetjob", components_taken));
  for (const std::string &word : words) {
    const std::string option = word.substr(0, word.find('='));
    if (const auto mistake = misspelt_option(option, ours)) return log_error(*mistake);
  }
}

void announce_loads() {
  const Strings labels = distinct(transformed(flattened(designs_taken), &RecordedDesign::label));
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
  // It is not known here which component took which designs.
  if (!job || job->is_component || has_taken_slots || !job->record.error.empty() ||
      contains(designs_taken, job->record.designs))
    return {};
  return not_for_a_step();
}

}  // namespace sfpga::slurm
