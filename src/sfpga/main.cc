// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga, the command for users and administrators.
#include <CLI/CLI.hpp>

#include "sfpga/commands.h"
#include "sfpga/view/cluster_map.h"
#include "sfpga/view/usage.h"
#include "slurm/api/site_files.h"
#include "util/nearest.h"

namespace sfpga::cli {
namespace {

constexpr int usage_error = 2;

// Accepts one of `choices` in any case, and turns it to lower case.
CLI::Validator one_of(const Strings &choices) {
  const auto check = [choices](std::string &word) -> std::string {
    if (!contains(choices, to_lower(word)))
      return fmt::format("{} is not one of {}{}", quote(word), join(choices),
                         did_you_mean(word, choices));
    word = to_lower(word);
    return "";
  };
  return {check, "{" + join(choices) + "}"};
}

const CLI::App &last_command(const CLI::App &app) {
  return app.get_subcommands().empty() ? app : last_command(*app.get_subcommands().front());
}

// Tells what is wrong with the first word that nothing has taken, or gives "". CLI11 would complain
// first of what is missing because of that word.
std::string unknown_word(const CLI::App &app) {
  const bool is_at_start = !app.remaining().empty() || app.get_subcommands().empty();
  const CLI::App &command = is_at_start ? app : last_command(app);
  Strings commands;
  for (const CLI::App *below : command.get_subcommands({})) {
    if (!below->get_group().empty()) commands.push_back(below->get_name());
  }
  Strings words = app.remaining(true);
  std::erase(words, "--");
  const std::string advice = "start with one of " + join(commands, ", ") + "; see --help";
  if (words.empty()) return app.get_subcommands().empty() ? advice : "";
  if (!words[0].starts_with('-')) {
    if (commands.empty()) return "";
    return fmt::format(
        "there is no command {}{}; {}", quote(words[0]), did_you_mean(words[0], commands),
        is_at_start ? advice : fmt::format("{} has {}", command.get_name(), join(commands, ", ")));
  }
  Strings options;
  for (const CLI::Option *option : command.get_options()) {
    for (const std::string &name : option->get_lnames()) options.push_back("--" + name);
  }
  const std::string typed = words[0].substr(0, words[0].find('='));
  return fmt::format("there is no option {}{}{}; {}", quote(typed),
                     is_at_start ? " before a command" : "", did_you_mean(typed, options),
                     is_at_start ? advice : "see --help");
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", slurm::version_line());
    app_.require_subcommand(1);
    add_list();
    add_top();
    add_history();
    add_accounts();
    add_reports();
    add_catalog();
    add_job_commands();
    add_links();
    add_administration();
    add_service();
  }

  int run(int argc, char **argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError &problem) {
      if (problem.get_exit_code() == 0) return app_.exit(problem);
      const std::string unknown = unknown_word(app_);
      fmt::print(stderr, "sfpga: {}\n", unknown.empty() ? on_one_line(problem.what()) : unknown);
      return usage_error;
    }
    options_.config_file = config_file_;
    const Result<int> outcome = actions_.at(&last_command(app_))();
    if (!outcome) fmt::print(stderr, "sfpga: {}\n", outcome.error().message);
    // A report that a full disk has cut short is no success.
    if (std::fflush(stdout) != 0) {
      std::perror("sfpga: cannot write the output");
      return 1;
    }
    return outcome.value_or(1);
  }

 private:
  CLI::App *add(CLI::App *parent, const char *name, const char *description,
                std::function<Result<int>()> action) {
    CLI::App *added = parent->add_subcommand(name, description);
    added->add_flag("--json", options_.json, "Print JSON");
    added->add_option("-f,--config", config_file_, "fpga.yaml (default: beside slurm.conf)");
    actions_[added] = std::move(action);
    return added;
  }

  // Adds an option that takes a list with commas, and can be given several times.
  static CLI::Option *add_words(CLI::App *command, const char *names, Strings &words,
                                const char *description) {
    return command->add_option(names, words, description)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("LIST");
  }

  void add_nodes(CLI::App *command) {
    command
        ->add_option("-N,--node,-w,--nodelist", options_.node,
                     "Only these nodes, and the pools that they reach")
        ->type_name("HOSTLIST");
  }

  void add_list() {
    CLI::App *listing = add(&app_, "list", "Show every board, region and slot, and who has it",
                            [this] { return list(options_, listed_); });
    add_nodes(listing);
    add_words(listing, "-t,--state", listed_.states, "Only these states")
        ->transform(one_of({unit_state::all.begin(), unit_state::all.end()}));
    listing->add_flag("-s,--summary", listed_.only_sums, "Only the line for each model");
    add_colour(listing, listed_.colour);
  }

  static void add_colour(CLI::App *command, std::string &when) {
    command->add_option("--color", when, "When to use colours (default: auto, on a terminal)")
        ->transform(one_of({"auto", "always", "never"}))
        ->type_name("WHEN");
  }

  void add_top() {
    CLI::App *watching = add(&app_, "top", "Watch the units, their sensors and the jobs that wait",
                             [this] { return top(options_, watched_); });
    add_nodes(watching);
    add_words(watching, "-u,--user", watched_.users, "Only these users' units and jobs");
    add_words(watching, "-p,--partition", watched_.partitions, "Only these partitions");
    watching->add_flag("--once", watched_.once, "Print one frame, as into a pipe");
    watching->add_option("-i,--interval", watched_.interval_s, "Between two questions (default: 2)")
        ->check(CLI::Range(1, 3600))
        ->type_name("SECONDS");
    add_colour(watching, watched_.colour);
  }

  void add_history() {
    CLI::App *telling =
        add(&app_, "history", "Show what has run on a unit, and what has happened to it",
            [this] { return history(options_, subject_, since_); });
    telling->add_option("NODE", options_.node)->required();
    telling->add_option("UNIT", subject_, "Such as b0 or b0r1")->required();
    telling->add_option("-S,--since", since_, "As for sacct's --starttime")->type_name("TIME");
  }

  void add_accounts() {
    CLI::App *reporting =
        add(&app_, "report", "Show the hours, loads and energy that jobs have used, from slurmdbd",
            [this] { return report(options_, reported_); });
    add_words(reporting, "--by", reported_.by,
              "What has a line of its own (default: the first three)")
        ->transform(one_of(grouping_names));
    reporting
        ->add_option("-S,--start,--starttime", reported_.start,
                     "As for sacct (default: 30 days before the end)")
        ->type_name("TIME");
    reporting->add_option("-E,--end,--endtime", reported_.end, "As for sacct (default: now)")
        ->type_name("TIME");
    add_words(reporting, "-u,--user", reported_.users, "Only these users");
    add_words(reporting, "-A,--account", reported_.accounts, "Only these accounts");
    reporting->add_flag("--csv", reported_.csv, "Print CSV")->excludes("--json");
    add_nodes(add(&app_, "metrics", "Print states, sensors, loads and failures for Prometheus",
                  [this] { return metrics(options_); }));
  }

  void add_reports() {
    add(&app_, "status", "Show the units, channel and designs of a job, or what it waits for",
        [this] { return status(options_, subject_); })
        ->add_option("JOBID", subject_, "Default: the job that this runs in");
    add(&app_, "inspect", "Show what a bitstream or a bundle is",
        [this] { return inspect(options_, subject_); })
        ->add_option("FILE", subject_, "A file, a bundle, or a design in the catalogue")
        ->required();
    add(&app_, "snapshots", "Show your copies of the files that you submitted", [this] {
      return snapshots(options_, expire_);
    })->add_flag("--expire", expire_, "First remove the old ones that no job needs");
  }

  void add_catalog() {
    const auto show = [this] { return list_catalog(options_); };
    CLI::App *catalog = add(&app_, "catalog", "Show or change the approved designs", show);
    catalog->require_subcommand(0, 1);
    add(catalog, "list", "Show them (the default)", show);
    CLI::App *adding = add(
        catalog, "add", "Approve a copy of a file or a bundle (root, or a part's group)",
        [this] { return add_to_catalog(options_, subject_, design_, description_, is_reusable_); });
    adding->add_option("NAME", subject_, "NAME, or NAME@VERSION to choose the version")->required();
    adding->add_option("FILE", design_, "A file or a bundle")->required();
    adding->add_option("--description", description_, "A line for the list");
    adding->add_flag("--reusable", is_reusable_,
                     "A reset restores the design, so a load may be skipped");
    add(catalog, "remove", "Withdraw one version (root, or a part's group)",
        [this] { return remove_from_catalog(options_, subject_); })
        ->add_option("NAME", subject_, "NAME@VERSION, or NAME if it has only one")
        ->required();
    CLI::App *delegating =
        add(catalog, "delegate", "Let a group keep the designs named PART.* (root)",
            [this] { return delegate_catalog(options_, subject_, group_); });
    delegating->add_option("PART", subject_)->required();
    delegating->add_option("GROUP", group_)->required();
    add(catalog, "revoke", "Take a part from its group, with its designs (root)",
        [this] { return revoke_catalog(options_, subject_); })
        ->add_option("PART", subject_)
        ->required();
  }

  void add_unit_choice(CLI::App *command) {
    CLI::Option *units =
        command->add_option("UNIT", choice_.units, "Default: those of this step")->delimiter(',');
    command->add_flag("--all", choice_.all, "All the job's units on this node")->excludes(units);
    command->add_flag("--all-nodes", choice_.all_nodes, "All the job's units on all its nodes")
        ->excludes(units);
  }

  void add_job_commands() {
    CLI::App *loading = add(&app_, "load", "Inside a job: load a design into its units",
                            [this] { return load(options_, design_, choice_); });
    loading->add_option("DESIGN", design_, "As for --fpga-bitstream")->required();
    add_unit_choice(loading);
    add_unit_choice(add(&app_, "reset",
                        "Inside a job: reset its units, and wait until they are ready",
                        [this] { return reset(options_, choice_); }));
    CLI::App *acting =
        add(&app_, "action", "List the site's actions, or inside a job run one on its boards",
            [this] { return run_action(options_, words_, choice_); });
    acting->add_option("ACTION", words_, "Its name, and its argument if it takes one");
    acting->add_option("--unit", choice_.units, "Default: those of this step")
        ->delimiter(',')
        ->allow_extra_args(false);
    CLI::App *telling = add(&app_, "env", "Inside a job: print its FPGA variables, for eval",
                            [this] { return env(options_, container_); });
    CLI::Option *apptainer = telling->add_flag("--apptainer", container_.is_apptainer,
                                               "As Apptainer's binds and variables");
    telling
        ->add_flag("--contain", container_.is_contained,
                   "For apptainer --contain or --containall: bind the devices too")
        ->needs(apptainer);
  }

  void add_links() {
    const auto show = [this] { return show_links(options_, subject_); };
    CLI::App *links = add(&app_, "links", "Show a job's links, or inside a job change them", show);
    links->require_subcommand(0, 1);
    add(links, "show", "Show them (the default)", show)
        ->add_option("JOBID", subject_, "Default: the job that this runs in");
    CLI::App *setting = add(links, "set", "Replace them, on all the job's nodes", [this] {
      append(words_, more_words_);
      return set_links(options_, words_, component_);
    });
    setting->add_option("SPEC", words_, "As for --fpga-links");
    setting->add_option("--fpgalink", more_words_, "Adds to SPEC")->allow_extra_args(false);
    setting->add_option("--het-group", component_,
                        "Which component of a heterogeneous job (default: 0)");
    add(links, "phase", "", [this] { return rewire_here(options_, words_); })
        ->group("")
        ->add_option("WORD", words_);
  }

  void add_administration() {
    const char *node_help = "This node's name in Slurm";
    CLI::App *finding = add(&app_, "discover", "Print an fpga.yaml for this node's boards",
                            [this] { return discover(options_, subject_, gres_conf_); });
    finding->add_option("--sysfs", subject_, "A folder to read in place of /sys")->type_name("DIR");
    finding->add_option("--gres-conf", gres_conf_, "Keep the types and order of this gres.conf")
        ->type_name("FILE");
    finding->add_option("-N,--node", options_.node, node_help);

    add(&app_, "config", "Print the Slurm settings that fpga.yaml needs",
        [this] { return config(options_); });

    CLI::App *checking =
        add(&app_, "check", "Check fpga.yaml, Slurm's settings and this node", [this] {
          return hardware_->count() > 0 ? check_hardware(options_, subject_, design_, offline_)
                                        : check(options_, offline_);
        });
    checking->add_flag("--offline", offline_, "Ask Slurm nothing, and read none of its files");
    checking->add_option("-N,--node", options_.node, node_help);
    hardware_ = checking->add_option(
        "--hardware", subject_, "Load, read back, reset and clean a drained unit of this node");
    hardware_->type_name("UNIT");
    checking->add_option("--design", design_, "What to load (default: from the catalogue)")
        ->needs(hardware_);
  }

  void add_service() {
    CLI::App *checking = add(
        &app_, "health", "Probe this node's boards, and bring back the units that recover (root)",
        [this] { return health(options_, is_routine_); });
    checking->add_option("NODE,-N,--node", options_.node, "This node's name in Slurm");
    checking->add_flag("--routine", is_routine_,
                       "For a check that recurs: try a region that hangs less often");
    CLI::App *draining =
        add(&app_, "drain", "Give units no more jobs; those that run go on (administrators)",
            [this] { return drain(options_, subject_, words_, description_); });
    CLI::App *resuming =
        add(&app_, "resume", "Undo a drain, and have unhealthy units tried again (administrators)",
            [this] {
              return frees_slots_ ? resume_slots(options_, subject_)
                                  : resume(options_, subject_, words_);
            });
    for (CLI::App *command : {draining, resuming}) {
      command->add_option("NODE", subject_, "A node, or a host list")->required();
      command->add_option("UNIT", words_, "Such as b0 or b0r1")->delimiter(',');
      command->callback([this] {
        if (words_.empty() && !frees_slots_) throw CLI::RequiredError("UNIT");
      });
    }
    resuming
        ->add_flag("--slots", frees_slots_, "The node is off, so free the slots withheld for it")
        ->excludes("UNIT");
    draining->add_option("--reason", description_, "Why; every user can read it")->required();
  }

  CLI::App app_{"Shows, checks and drives the FPGAs of a Slurm cluster.", "sfpga"};
  std::map<const CLI::App *, std::function<Result<int>()>> actions_;
  CLI::Option *hardware_ = nullptr;

  Options options_;
  bool is_routine_ = false;
  bool frees_slots_ = false;
  std::string config_file_ = slurm::default_config_file();
  std::string subject_;
  std::string design_;
  std::string description_;
  std::string group_;
  std::string gres_conf_;
  Strings words_;
  Strings more_words_;
  std::size_t component_ = 0;
  std::string since_;
  ListChoice listed_;
  TopChoice watched_;
  ReportChoice reported_;
  Container container_;
  UnitChoice choice_;
  bool offline_ = false;
  bool is_reusable_ = false;
  bool expire_ = false;
};

}  // namespace
}  // namespace sfpga::cli

int main(int argc, char **argv) try {
  return sfpga::cli::CommandLine().run(argc, argv);
} catch (const std::exception &problem) {
  std::fprintf(stderr, "sfpga: %s\n", problem.what());
  return 1;
}
