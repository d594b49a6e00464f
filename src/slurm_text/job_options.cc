// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_text/job_options.h"

#include <algorithm>
#include <set>

#include "util/text.h"

namespace sfpga {
namespace {

constexpr std::string_view blanks = " \t\r";

// Splits as sbatch does: quotes and backslashes keep a word together, and '#' starts a comment.
void append_words(std::string_view line, Strings &words) {
  std::string word;
  char open_quote = '\0';
  const auto end_word = [&] {
    if (!word.empty()) words.push_back(std::exchange(word, ""));
  };
  for (std::size_t at = 0; at < line.size() && (open_quote != '\0' || line[at] != '#'); ++at) {
    const char letter = line[at];
    if (letter == '\\' && at + 1 < line.size()) {
      word += line[++at];
    } else if (open_quote == '\0' ? letter == '"' || letter == '\'' : letter == open_quote) {
      open_quote = open_quote == '\0' ? letter : '\0';
    } else if (open_quote == '\0' && contains(blanks, letter)) {
      end_word();
    } else {
      word += letter;
    }
  }
  end_word();
}

}  // namespace

Result<std::vector<std::uint64_t>> parse_array_tasks(std::string_view array, std::size_t most) {
  std::string ranges(array.substr(0, array.find('%')));
  std::erase_if(ranges, [](char letter) { return contains(std::string_view("[] "), letter); });
  std::set<std::uint64_t> tasks;
  for (const std::string &range : split(ranges)) {
    const std::size_t colon = range.find(':');
    const Strings ends = split(range.substr(0, colon), "-");
    const auto number = [](std::string_view text) {
      return parse_unsigned(text).value_or(UINT64_MAX);
    };
    const std::uint64_t first = number(ends.empty() ? "" : ends.front());
    const std::uint64_t last = number(ends.empty() ? "" : ends.back());
    const std::uint64_t step = number(colon == std::string::npos ? "1" : range.substr(colon + 1));
    if (ends.size() > 2 || first > last || last > UINT32_MAX || step == 0 || step > UINT32_MAX) {
      return fail("--array={} is not a list of task ids such as 1,4-10:2", quote(array));
    }
    for (std::uint64_t task = first; task <= last; task += step) {
      tasks.insert(task);
      if (tasks.size() > most) return fail("at most {} tasks can each name a design", most);
    }
  }
  if (tasks.empty()) return fail("--array={} names no task", quote(array));
  return std::vector(tasks.begin(), tasks.end());
}

bool names_task(std::string_view pattern) { return for_task(pattern, 0) != for_task(pattern, 1); }

std::string for_task(std::string_view pattern, std::uint64_t task) {
  std::string name;
  while (!pattern.empty()) {
    const std::size_t end = pattern.find_first_not_of("0123456789", 1);
    if (pattern.starts_with('%') && end <= 3 && pattern[end] == 'a') {
      name += fmt::format("{:0{}}", task, parse_unsigned(pattern.substr(1, end - 1)).value_or(1));
      pattern.remove_prefix(end + 1);
    } else {
      name += pattern.front();
      pattern.remove_prefix(pattern.starts_with("%%") ? 2 : 1);
    }
  }
  return name;
}

Strings features_in(std::string_view constraint) {
  Strings names = split(constraint, "&,|()[] ");
  for (std::string &name : names) name.resize(std::min(name.size(), name.find('*')));
  std::erase(names, "");
  return names;
}

bool may_satisfy(std::string_view constraint, const Strings &node_features) {
  const Strings names = features_in(constraint);
  const auto has = [&](const std::string &name) { return contains(node_features, name); };
  // A count asks nothing of the job's other nodes.
  if (contains(constraint, '*')) return true;
  return contains(constraint, '|') ? std::ranges::any_of(names, has)
                                   : std::ranges::all_of(names, has);
}

std::vector<FeatureCount> counted_features(std::string_view constraint) {
  if (!contains(constraint, '*')) return {};
  Strings terms(1);
  int depth = 0;
  for (const char letter : constraint) {
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (depth == 0 && letter == '|') return {};  // No part is then sure to be needed.
    if (depth == 0 && (letter == '&' || letter == ',')) {
      terms.emplace_back();
    } else if (letter != '[' && letter != ']') {
      terms.back() += letter;
    }
  }
  return transformed(terms, [](const std::string &term) {
    const std::size_t star = std::min(term.rfind('*'), term.size());
    return FeatureCount{term.substr(0, star),
                        parse_unsigned(term.substr(std::min(star + 1, term.size()))).value_or(0)};
  });
}

std::string license_name(std::string_view item) {
  return std::string(item.substr(0, item.find_first_of(":=")));
}

Strings directives_of(std::string_view script, std::string_view mark) {
  Strings words;
  while (!script.empty()) {
    const std::string_view line = script.substr(0, script.find('\n'));
    script.remove_prefix(std::min(line.size() + 1, script.size()));
    const std::size_t start = line.find_first_not_of(blanks);
    if (start != std::string_view::npos && line[start] != '#') break;
    if (line.starts_with(mark)) append_words(line.substr(mark.size()), words);
  }
  return words;
}

}  // namespace sfpga
