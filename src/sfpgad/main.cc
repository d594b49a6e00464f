// SPDX-License-Identifier: GPL-2.0-or-later
// sfpgad, the root agent on each FPGA node.
//
// It has no shutdown code. Every step is in the ledger before the hardware is touched, so being
// stopped, being killed and crashing are one case, which the next start handles.
#include <sys/resource.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "configured.h"
#include "confine/address_filter.h"
#include "confine/device_filter.h"
#include "protocol/lister.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"
#include "sfpgad/pool/pool_agent.h"
#include "sfpgad/server.h"
#include "slurm/api/reporter.h"
#include "slurm/api/site_files.h"

namespace sfpga {
namespace {

Readings readings_of(Agents &agents) {
  Readings readings;
  if (agents.boards) readings.boards = agents.boards->readings();
  if (agents.pools) readings.pool_boards = agents.pools->readings();
  return readings;
}

Status run(const Path &config_file, const std::string &node) {
  if (geteuid() != 0) return fail("it must run as root");
  const Config config = TRY(slurm::load_config(config_file));
  if (!config.has_agent(node)) {
    return fail(
        "{} lists no boards for the node {}, and no pool that it reaches; if Slurm knows this host "
        "by another name, give it with --node",
        config_file.native(), quote(node));
  }
  umask(077);
  // A request can bring 200 files, and the usual soft limit is 1024.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::min<rlim_t>(files.rlim_max, 65536);
    setrlimit(RLIMIT_NOFILE, &files);
  }
  std::signal(SIGPIPE, SIG_IGN);
  const Path dir = agent_dir(config, node);
  const FileDescriptor lock = TRY(lock_agent_dir(dir));
  const auto reread = [config_file, &config] {
    const Result<Config> current = slurm::load_config(config_file);
    if (!current) log_line("error: {}; using the catalogue read at start", current.error().message);
    return current.value_or(config);
  };
  ExtraWriter extra_writer(std::bind_front(reporter::update_extra, reporter::Node{node, dir}));
  Agents agents;
  ReadingsSource readings(std::chrono::seconds(config.metrics_interval_s),
                          [&agents] { return readings_of(agents); });
  std::vector<ExtraSource *> sources{&readings};
  if (config.layout_of(node) != nullptr) {
    TRY(agents.boards.emplace(node, config, reread, reporter::report, extra_writer).start());
    append(sources, agents.boards->extra_sources());
  }
  if (config.reaches_a_pool(node)) {
    TRY(agents.pools.emplace(node, config, reread, extra_writer).start());
    sources.push_back(&*agents.pools);
  }
  [[maybe_unused]] const std::jthread extra_thread = extra_writer.start(sources);

  const FileDescriptor listener = TRY(listen_at(agent_socket(dir)));
  log_line("sfpgad {} serves {}", SFPGA_VERSION, node);
  serve_forever(listener.get(), agents);
}

Status remove_filters(const std::string &node) {
  TRY(remove_device_filter(node));
  return close_addresses(node, {});
}

int parse_and_run(int argc, char **argv) {
  if (argc == 2 && argv[1] == worker::option) return worker::serve();
  if (argc == 2 && argv[1] == reporter::option) return reporter::serve();
  if (argc == 2 && argv[1] == releaser_option) return serve_slot_release();
  if (argc == 2 && argv[1] == lister::option) return lister::serve();

  std::string config_file = slurm::default_config_file();
  std::string node = slurm::local_node_name();
  CLI::App app("Prepares and cleans this node's FPGAs for Slurm jobs.", "sfpgad");
  app.set_version_flag("--version", slurm::version_line());
  app.add_option("-f,--config", config_file, "fpga.yaml (default: beside slurm.conf)");
  app.add_option("-N,--node", node, "This node's name in Slurm (default: the short host name)");
  bool only_removes = false;
  app.add_flag("--remove-filters", only_removes,
               "Only remove the kernel's filters on devices and addresses, and exit");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &problem) {
    return app.exit(problem) == 0 ? 0 : 2;
  }
  const Status done = only_removes ? remove_filters(node) : run(config_file, node);
  if (!done) log_line("sfpgad: {}", done.error().message);
  return done ? 0 : 1;
}

}  // namespace
}  // namespace sfpga

int main(int argc, char **argv) try {
  return sfpga::parse_and_run(argc, argv);
} catch (const std::exception &problem) {
  std::fprintf(stderr, "sfpgad: %s\n", problem.what());
  return 1;
}
