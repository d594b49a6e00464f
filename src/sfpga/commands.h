// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands of sfpga. Each prints its report and returns the exit code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/file.h"

namespace sfpga::cli {

struct Options {
  Path config_file;
  bool json = false;
};

Result<int> list(const Options &options);
Result<int> status(const Options &options, const std::string &job);
Result<int> config(const Options &options);
// With `offline`, checks only fpga.yaml and the files that it names.
Result<int> check(const Options &options, bool offline, const std::string &node);

}  // namespace sfpga::cli
