// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/options.h"

#include "bitstream/resolve.h"
#include "bitstream/task_lists.h"
#include "model/links.h"
#include "sched/request.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/site_files.h"
#include "slurm/guard.h"
#include "slurm/hooks/client.h"
#include "util/nearest.h"
#include "util/progress.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

namespace {

Strings labels_taken;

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

// Gives the designs as they go with the job.
Result<Designs> keep_snapshots(const Config &config, Designs designs, std::string_view option,
                               Binding binding, Progress &progress) {
  const bool needs_list = names_task(option) && !are_few_enough(designs);
  // This checks the limits before anything is copied.
  TRY(needs_list ? check_well_formed(designs) : encode_designs(designs).map([](auto) {}));
  const bool has_files = std::ranges::any_of(designs, &Design::is_users_own);
  if (!has_files || (binding == Binding::at_start && !needs_list)) return designs;
  const Snapshots snapshots(TRY(Snapshots::folder_for(config, text_of(slurm_conf.cluster_name))));
  if (snapshots.folder().empty()) {
    if (!needs_list) return designs;
    return fail(
        "the list of so many files is kept among the snapshots, which this site has turned off; "
        "name a folder that the nodes can read in SFPGA_SNAPSHOT_DIR");
  }
  // Expiry comes first, since it may make the room. What it cannot do now, a later submit does.
  static_cast<void>(snapshots.expire(config.snapshot_days, own_submit_times));
  const auto show = [&progress](std::size_t nth, std::size_t count) {
    if (count > 1) progress.show(fmt::format("copying file {} of {}", nth, count));
  };
  if (const Status kept = binding == Binding::at_submit ? snapshots.keep(designs, show) : Status{};
      !kept) {
    return fail(
        "cannot keep a snapshot: {}. Name another folder in SFPGA_SNAPSHOT_DIR, or give "
        "--fpga-bind=start",
        kept.error().message);
  }
  return needs_list ? list_apart(designs, option, snapshots) : designs;
}

}  // namespace

Status check_gres_option() {
  // Another cluster has GRES of its own.
  if (!client_option("clusters").empty() || !client_option("cluster").empty()) return {};
  return check_gres_spelling(client_option("gres"), text_of(slurm_conf.gres_plugins));
}

Result<std::string> take_designs(std::string_view name, std::string_view option,
                                 const DesignOptions &with) {
  Submission job{TRY(parse_binding(with.bind)), client_option("array"), client_option("chdir")};
  std::string warning;
  const Config config = TRY(load_config(site_config_file()));
  const auto encode = [&]() -> Result<std::string> {
    Progress progress(fmt::format("reading {}", option));
    job.on_task = [&](std::size_t nth, std::size_t count) {
      progress.show(fmt::format("checking {} for task {} of {}", option, nth, count));
    };
    JobDesigns found = TRY(resolve_for_job(option, config, job));
    warning = found.warning;
    for (Design &design : found.designs) design.is_reuse_asked = with.reuse;
    if (job.array.empty()) append(labels_taken, transformed(found.designs, &Design::label));
    return encode_designs(
        TRY(keep_snapshots(config, std::move(found.designs), option, job.binding, progress)));
  };
  Result<std::string> text = within(name, encode());
  if (!warning.empty()) log_info(fmt::format("warning: {}: {}", name, warning));
  return text;
}

bool joins_a_job() {
  return spank_context() == S_CTX_LOCAL &&
         (std::getenv("SLURM_JOB_ID") != nullptr || !client_option("jobid").empty());
}

Result<std::string> take_step_designs(std::string_view option, const DesignOptions &with) {
  const Submission step{TRY(parse_binding(with.bind)), text_of(std::getenv("SLURM_ARRAY_TASK_ID")),
                        client_option("chdir")};
  const Config config = TRY(load_config(site_config_file()));
  const Progress progress(fmt::format("reading {}", option));
  const Designs designs = TRY(resolve_for_job(option, config, step)).designs;
  append(labels_taken, transformed(designs, &Design::label));
  return encode_designs(designs);
}

Result<std::string> take_remote(std::string_view option) {
  if (joins_a_job()) {
    return fail(
        "--fpga-remote gives slots to a job, not to a step; give it to the sbatch or salloc that "
        "makes the job");
  }
  return TRY(parse_slot_request(option)).text();
}

Result<std::string> take_links(const Strings &options) {
  if (joins_a_job()) {
    return fail(
        "--fpga-links are made when a job starts, not for a step; give them to the sbatch or "
        "salloc that makes the job, or use 'sfpga links set'");
  }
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
  const Strings labels = distinct(labels_taken);
  if (!labels.empty() && is_able_terminal(STDERR_FILENO))
    log_info(fmt::format("the tasks start once {} {} loaded", join(labels, ", "),
                         labels.size() == 1 ? "is" : "are"));
}

}  // namespace sfpga::slurm
