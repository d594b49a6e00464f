// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

namespace sfpga {

Strings split(std::string_view text, std::string_view separators) {
  Strings fields;
  if (text.empty()) return fields;
  for (;;) {
    const std::size_t end = text.find_first_of(separators);
    fields.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return fields;
    text.remove_prefix(end + 1);
  }
}

std::string join(const Strings &parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char &letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string to_upper(std::string_view text) {
  std::string upper(text);
  for (char &letter : upper) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return upper;
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(space) + 1));
}

std::vector<char *> argument_vector(Strings &words) {
  std::vector<char *> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string &word) { return word.data(); });
  return pointers;
}

bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  std::uint64_t value = 0;
  const char *end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      line += fmt::format("\\x{:02x}", byte);
    } else {
      line += letter;
    }
  }
  return line;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 300;
  return "'" + on_one_line(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe, [](unsigned char byte) { return byte < 0x20 || byte > 0x7e; }, '?');
  return safe;
}

std::string fill_in(std::string_view text, const Fields &fields) {
  std::string filled;
  while (!text.empty()) {
    const std::size_t end = text.starts_with('{') ? text.find('}') : std::string_view::npos;
    const auto field = end == std::string_view::npos
                           ? fields.end()
                           : fields.find(std::string(text.substr(1, end - 1)));
    filled += field == fields.end() ? text.substr(0, 1) : field->second;
    text.remove_prefix(field == fields.end() ? 1 : end + 1);
  }
  return filled;
}

std::uint64_t fnv1a_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001b3;
  return hash;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace sfpga
