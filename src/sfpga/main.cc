// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga, the command for users and administrators.
#include <CLI/CLI.hpp>

#include "sfpga/commands.h"
#include "slurm/api/site_files.h"

namespace sfpga::cli {
namespace {

constexpr int usage_error = 2;

int run(int argc, char **argv) {
  std::string config_file = slurm::default_config_file();
  bool json = false;
  std::string job;
  std::string node;
  bool offline = false;

  CLI::App app("Shows and checks the FPGAs of a Slurm cluster.", "sfpga");
  app.set_version_flag("--version", "slurm-fpga " SFPGA_VERSION);
  app.require_subcommand(1);
  const auto command = [&](const char *name, const char *description) {
    CLI::App *added = app.add_subcommand(name, description);
    added->add_flag("--json", json, "Print JSON");
    added->add_option("-f,--config", config_file, "fpga.yaml (default: beside slurm.conf)");
    return added;
  };
  CLI::App *list_command = command("list", "Show every board and region, and who has it");
  CLI::App *status_command = command("status", "Show the units, channel and designs of a job");
  status_command->add_option("JOBID", job, "Default: the job that this runs in");
  CLI::App *config_command = command("config", "Print the Slurm settings that fpga.yaml needs");
  CLI::App *check_command = command("check", "Check fpga.yaml, Slurm's settings and this node");
  CLI::Option *offline_flag =
      check_command->add_flag("--offline", offline, "Check only fpga.yaml and the catalogue");
  check_command->add_option("-N,--node", node, "This node's name in Slurm")->excludes(offline_flag);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &problem) {
    if (problem.get_exit_code() == 0) return app.exit(problem);
    const bool no_command = app.get_subcommands().empty();
    fmt::print(
        stderr, "sfpga: {}\n",
        no_command ? "start with list, status, config or check; see --help" : problem.what());
    return usage_error;
  }

  const Options options{config_file, json};
  const Result<int> outcome = *list_command     ? list(options)
                              : *status_command ? status(options, job)
                              : *config_command ? config(options)
                                                : check(options, offline, node);
  if (!outcome) fmt::print(stderr, "sfpga: {}\n", outcome.error().message);
  return outcome.value_or(1);
}

}  // namespace
}  // namespace sfpga::cli

int main(int argc, char **argv) try {
  return sfpga::cli::run(argc, argv);
} catch (const std::exception &problem) {
  std::fprintf(stderr, "sfpga: %s\n", problem.what());
  return 1;
}
