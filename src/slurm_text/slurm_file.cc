// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_text/slurm_file.h"

namespace sfpga {
namespace {

std::string without_comment(const std::string &line) {
  std::size_t at = 0;
  while (at < line.size() && line[at] != '#') at += line[at] == '\\' ? 2U : 1U;
  return line.substr(0, at);
}

// In an Include, %c is the ClusterName of an earlier line, in lower case.
std::string with_cluster_name(std::string path, const std::vector<SlurmLine> &earlier) {
  if (path.find("%c") == std::string::npos) return path;
  std::string cluster;
  for (const SlurmLine &line : earlier) {
    if (auto pairs = read_pairs(line.text); pairs && pairs->contains("clustername"))
      cluster = to_lower(pairs->at("clustername"));
  }
  for (std::size_t at = 0; !cluster.empty() && (at = path.find("%c", at)) != std::string::npos;
       at += cluster.size())
    path.replace(at, 2, cluster);
  return path;
}

Status read_into(std::vector<SlurmLine> &lines, const Path &file, Includes includes,
                 int includes_left) {
  std::string contents = TRY(read_regular_file(file));
  if (contents.starts_with("\xef\xbb\xbf")) contents.erase(0, 3);
  std::string text;
  std::size_t number = 0;
  for (const std::string &raw : split(contents + "\n", "\n")) {
    const std::string place = fmt::format("{}:{}", file.native(), ++number);
    text += trimmed(without_comment(raw));
    if (text.ends_with('\\')) {
      text.back() = ' ';
      continue;
    }
    const std::string whole = std::exchange(text, "");
    if (!contains(Strings{"include ", "include\t"}, to_lower(whole.substr(0, 8)))) {
      if (!whole.empty()) lines.push_back({place, whole});
      continue;
    }
    if (includes_left == 0) return fail("{}: the includes have no end", place);
    const std::string named = with_cluster_name(trimmed(whole.substr(8)), lines);
    const std::vector<Path> files = includes == Includes::patterns
                                        ? expand_glob(file.parent_path(), named)
                                        : std::vector{file.parent_path() / named};
    for (const Path &included : files)
      TRY(within(place, read_into(lines, included, includes, includes_left - 1)));
  }
  return {};
}

}  // namespace

Result<std::vector<SlurmLine>> read_slurm_file(const Path &file, Includes includes) {
  std::vector<SlurmLine> lines;
  TRY(read_into(lines, file, includes, 8));
  return lines;
}

Result<std::vector<SlurmLine>> read_if_there(const Path &file, Includes includes) {
  return path_exists(file) ? read_slurm_file(file, includes) : std::vector<SlurmLine>{};
}

Result<Fields> read_pairs(std::string line) {
  Fields pairs;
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

Result<std::vector<Fields>> lines_that_set(const std::string &key, const Path &slurm_conf) {
  std::vector<Fields> found;
  for (const SlurmLine &line : TRY(read_slurm_file(slurm_conf, Includes::paths))) {
    Result<Fields> pairs = within(line.place, read_pairs(line.text));
    if (!pairs && to_lower(line.text).starts_with(key)) return Failure(pairs.error());
    if (pairs && pairs->contains(key)) found.push_back(std::move(*pairs));
  }
  return found;
}

}  // namespace sfpga
