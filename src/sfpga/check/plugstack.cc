// SPDX-License-Identifier: GPL-2.0-or-later
// The part of `sfpga check` that looks at plugstack.conf.
#include "configured.h"
#include "sfpga/check/check.h"
#include "slurm_text/slurm_file.h"

namespace sfpga::cli {
namespace {

constexpr const char *installed_plugin = PLUGIN_DIR "/spank_fpga.so";

// Also recognises a link to the plugin, or a copy of it, under another name.
bool is_our_plugin(const Path &named, const std::string &plugin_dirs) {
  if (named.filename() == Path(installed_plugin).filename()) return true;
  const Result<std::string> ours = read_regular_file(installed_plugin);
  return ours && std::ranges::any_of(split(plugin_dirs, ":"), [&](const std::string &dir) {
           return read_regular_file(dir / named) == *ours;
         });
}

}  // namespace

Strings plugstack_problems(const Path &file, const std::string &plugin_dirs) {
  const auto lines = read_if_there(file, Includes::patterns);
  if (!lines) return {lines.error().message};
  Strings problems;
  std::string first;
  for (const auto &[place, text] : *lines) {
    Strings words = split(text, " \t");
    std::erase(words, "");
    if (words.size() < 2 || !is_our_plugin(words[1], plugin_dirs)) continue;
    if (place == first) {
      problems.push_back(fmt::format(
          "{} loads spank_fpga.so twice, as its file is included twice; include it once", place));
    } else if (!first.empty()) {
      problems.push_back(fmt::format(
          "{} loads spank_fpga.so again, after {}; remove this duplicate line", place, first));
    } else {
      first = place;
      if (words[0] == "required" && (Path(words[1]).is_relative() || path_exists(words[1])))
        continue;
      problems.push_back(fmt::format("{} has '{} {}'; make it: required {}", place,
                                     on_one_line(words[0]), on_one_line(words[1]),
                                     installed_plugin));
    }
  }
  if (first.empty())
    problems.push_back(
        fmt::format("{} needs the line: required {}", file.native(), installed_plugin));
  return problems;
}

}  // namespace sfpga::cli
