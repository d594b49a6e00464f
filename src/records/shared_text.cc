// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/shared_text.h"

#include <nlohmann/json.hpp>

#include "util/text.h"

namespace sfpga {
namespace {

constexpr std::string_view key = R"("fpga":)";
constexpr std::string_view key_start = R"("fpga":{"version":)";

// Gives our key and its value as they stand in `text`, or "". The site's text around them need not
// be JSON, so the end is found by counting braces. Quotes inside our strings are escaped, which is
// why a user's file name can never pass for `key_start`.
std::string_view locate(std::string_view text) {
  const std::size_t start = text.rfind(key_start);
  if (start == std::string_view::npos) return {};
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = start + key.size(); at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == '{') ++depth;
    if (letter == '}' && --depth == 0) return text.substr(start, at + 1 - start);
  }
  return text.substr(start);
}

}  // namespace

std::string compact(const nlohmann::ordered_json &json) {
  const std::string text = json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return join(split(text, "|"), "\\u007c");
}

std::string with_our_key(std::string_view text, const std::string &value) {
  std::string site = without_our_key(text);
  const std::string member = std::string(key) + value;
  // A site's JSON object stays one object, so that its own readers keep working.
  const auto parsed = nlohmann::json::parse(site, nullptr, false);
  if (parsed.is_object() && !parsed.empty() && !parsed.contains("fpga")) {
    return site.insert(site.rfind('}'), "," + member);
  }
  if (parsed.is_object() && parsed.empty()) site.clear();
  return site + (site.empty() ? "{" : " {") + member + "}";
}

std::string without_our_key(std::string_view text) {
  const std::string_view member = locate(text);
  if (member.empty()) return std::string(text);
  std::string_view before = text.substr(0, static_cast<std::size_t>(member.data() - text.data()));
  std::string_view after = text.substr(before.size() + member.size());
  if (before.ends_with('{') && after.starts_with('}')) {
    before.remove_suffix(before.ends_with(" {") ? 2 : 1);
    after.remove_prefix(1);
  } else if (before.ends_with(',')) {
    before.remove_suffix(1);
  } else if (after.starts_with(',')) {
    after.remove_prefix(1);
  }
  return std::string(before) + std::string(after);
}

std::string_view find_our_key(std::string_view text) {
  const std::string_view member = locate(text);
  return member.empty() ? member : member.substr(key.size());
}

}  // namespace sfpga
