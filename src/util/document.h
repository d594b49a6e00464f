// SPDX-License-Identifier: GPL-2.0-or-later
// The envelope of everything that is stored or sent: {"version":N,"data":...}.
//
// The member names that a NLOHMANN_DEFINE_TYPE line lists are the keys of a stored format, so
// renaming one needs a new version. Adding one does not: a missing key reads as its default.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "util/result.h"

namespace sfpga {

enum class Numbers { whole, any };

// nlohmann would cast a fraction of any size to an integer unchecked, and copies nested values by
// recursion. Its parser's callback could refuse both, but makes a list take quadratic time.
inline bool is_tame(const nlohmann::json &document, Numbers numbers) {
  constexpr int deepest = 32;
  std::vector<std::pair<const nlohmann::json *, int>> left{{&document, 0}};
  while (!left.empty()) {
    const auto [value, depth] = left.back();
    left.pop_back();
    if (depth > deepest || (numbers == Numbers::whole && value->is_number_float())) return false;
    if (!value->is_structured()) continue;
    for (const nlohmann::json &inner : *value) left.emplace_back(&inner, depth + 1);
  }
  return true;
}

// Throws nlohmann's exceptions.
inline nlohmann::json parse_json(std::string_view text, Numbers numbers = Numbers::whole) {
  constexpr int out_of_range = 406;
  nlohmann::json document = nlohmann::json::parse(text);
  if (!is_tame(document, numbers))
    throw nlohmann::json::out_of_range::create(out_of_range, "no format of ours has this", nullptr);
  return document;
}

template <typename T>
std::string encode_document(unsigned version, const T &value) {
  return fmt::format(
      R"({{"version":{},"data":{}}})", version,
      nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

// `what` names the document in messages.
template <typename T>
Result<T> decode_document(std::string_view what, unsigned version, std::string_view text,
                          Numbers numbers = Numbers::whole) {
  try {
    const nlohmann::json document = parse_json(text, numbers);
    const auto found = document.at("version").get<std::int64_t>();
    if (found != version) {
      return fail("{} has format version {}, and this release of slurm-fpga reads version {}", what,
                  found, version);
    }
    return document.at("data").get<T>();
  } catch (const nlohmann::json::exception &problem) {
    // The message has only the code, since nlohmann's text quotes the input, which may be anything.
    return fail("{} is damaged (JSON error {})", what, problem.id);
  }
}

}  // namespace sfpga
