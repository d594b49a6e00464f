// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga snapshots: the caller's copies of submitted files.
#include "bitstream/snapshots.h"

#include <fmt/chrono.h>

#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "slurm/api/cluster.h"
#include "slurm/api/job_rpc.h"
#include "slurm/api/site_files.h"

namespace sfpga::cli {

Result<int> snapshots(const Options &options, bool expire) {
  const Config config = TRY(slurm::load_config(options.config_file));
  const Path folder = TRY(Snapshots::folder_for(config, TRY(slurm::load_settings()).cluster));
  if (folder.empty()) return fail("this site keeps no snapshots");
  const Snapshots own(folder);
  const std::size_t expired =
      expire ? TRY(own.expire(config.snapshot_days, slurm::own_submit_times)).size() : 0;

  Json entries = Json::array();
  std::vector<Strings> table{{"SHA256", "SIZE", "LAST SUBMIT"}};
  for (const Snapshot &snapshot : own.list()) {
    entries.push_back(
        {{"sha256", snapshot.sha256}, {"size", snapshot.size}, {"last_used", snapshot.last_used}});
    table.push_back({snapshot.sha256.substr(0, 12), std::to_string(snapshot.size),
                     fmt::format("{:%F %R}", fmt::localtime(snapshot.last_used))});
  }
  if (options.json) {
    print_json({{"folder", folder}, {"expired", expired}, {"snapshots", entries}});
    return 0;
  }
  print_table(table);
  fmt::print("{} in {}{}\n", counted(entries.size(), "snapshot"), folder.native(),
             expire ? fmt::format("; {} expired", expired) : "");
  return 0;
}

}  // namespace sfpga::cli
