// SPDX-License-Identifier: GPL-2.0-or-later
// A site's existing gres.conf, from which `sfpga discover` takes names and order.
#pragma once

#include <string>
#include <vector>

#include "util/file.h"
#include "util/text.h"

namespace sfpga::cli {

struct GresLine {
  std::string place;      // FILE:LINE
  std::string host_list;  // Empty for whichever node reads the file.
  std::string name;
  std::string type;
  std::vector<Strings> units;  // The files of each. None for a line that only counts.
};

// With the files that it includes.
Result<std::vector<GresLine>> read_gres_conf(const Path &file);

}  // namespace sfpga::cli
