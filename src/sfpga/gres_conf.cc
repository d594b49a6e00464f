// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/gres_conf.h"

#include <map>

#include "slurm/api/site_files.h"

namespace sfpga::cli {
namespace {

// Slurm lets spaces stand around '=', and quotes around a value. Keys are given in lower case.
Result<std::map<std::string, std::string>> read_pairs(std::string line) {
  std::map<std::string, std::string> pairs;
  while (!(line = trimmed(line)).empty()) {
    const std::size_t equals = line.find('=');
    const std::string key = to_lower(trimmed(line.substr(0, equals)));
    if (equals == std::string::npos || key.empty() ||
        key.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos)
      return fail("{} is not Key=value", quote(line));
    line = trimmed(line.substr(equals + 1));
    const bool is_quoted = line.starts_with('"');
    const std::size_t end = is_quoted ? line.find('"', 1) : line.find_first_of(" \t");
    if (is_quoted && end == std::string::npos) return fail("a quote is not closed");
    pairs[key] = is_quoted ? line.substr(1, end - 1) : line.substr(0, end);
    line.erase(0, end == std::string::npos ? end : end + 1);
  }
  return pairs;
}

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

Status read_into(std::vector<GresLine> &lines, const Path &file, int includes_left) {
  std::string contents = TRY(read_regular_file(file));
  if (contents.starts_with("\xef\xbb\xbf")) contents.erase(0, 3);
  std::string text;
  std::size_t number = 0;
  for (const std::string &raw : split(contents + "\n", "\n")) {
    const std::string place = fmt::format("{}:{}", file.native(), ++number);
    text += trimmed(raw.substr(0, raw.find('#')));
    if (text.ends_with('\\')) {
      text.back() = ' ';
      continue;
    }
    const std::string whole = std::exchange(text, "");
    if (contains(Strings{"include ", "include\t"}, to_lower(whole.substr(0, 8)))) {
      if (includes_left == 0) return fail("{}: the includes have no end", place);
      TRY(within(place, read_into(lines, file.parent_path() / trimmed(whole.substr(8)),
                                  includes_left - 1)));
    } else if (!whole.empty()) {
      lines.push_back(TRY(within(place, read_line(whole))));
      lines.back().place = place;
    }
  }
  return {};
}

}  // namespace

Result<std::vector<GresLine>> read_gres_conf(const Path &file) {
  std::vector<GresLine> lines;
  TRY(read_into(lines, file, 8));
  return lines;
}

}  // namespace sfpga::cli
