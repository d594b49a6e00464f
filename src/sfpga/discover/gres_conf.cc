// SPDX-License-Identifier: GPL-2.0-or-later
// A site's existing gres.conf, from which `sfpga discover` takes names and order.
#include "sfpga/discover/discover.h"

#include "slurm/api/site_files.h"
#include "slurm_text/slurm_file.h"

namespace sfpga::cli {
namespace {

Result<GresLine> read_line(const std::string &text) {
  auto pairs = TRY(read_pairs(text));
  GresLine line{"", pairs["nodename"], to_lower(pairs["name"]), pairs["type"], {}};
  if (!line.host_list.empty()) TRY(slurm::expand_host_list(line.host_list));
  const std::string files = pairs["file"] + pairs["files"];
  if (!pairs["multiplefiles"].empty())
    line.units = {TRY(slurm::expand_host_list(pairs["multiplefiles"]))};
  for (const std::string &file : files.empty() ? Strings{} : TRY(slurm::expand_host_list(files)))
    line.units.push_back({file});
  return line;
}

}  // namespace

Result<std::vector<GresLine>> read_gres_conf(const Path &file) {
  std::vector<GresLine> lines;
  for (const auto &[place, text] : TRY(read_slurm_file(file, Includes::paths))) {
    lines.push_back(TRY(within(place, read_line(text))));
    lines.back().place = place;
  }
  return lines;
}

}  // namespace sfpga::cli
