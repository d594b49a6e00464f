// SPDX-License-Identifier: GPL-2.0-or-later
// Small helpers for strings and vectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sfpga {

using Strings = std::vector<std::string>;

// Splits at any of `separators`. Keeps empty fields; empty text has no fields.
Strings split(std::string_view text, std::string_view separators = ",");
std::string join(const Strings &parts, std::string_view separator = ",");
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string trimmed(std::string_view text);

// Accepts lower-case hex digits and nothing else.
bool is_hex(std::string_view text);

// Gives an argv for exec: pointers into `words`, and then a null one.
std::vector<char *> argument_vector(Strings &words);

// Accepts decimal digits and nothing else.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

// Makes untrusted text safe for a message: in quotes, on one line, and of bounded length.
std::string quote(std::string_view text);

// Puts '?' in place of each byte that is not printable ASCII.
std::string printable(std::string_view text);

// Writes each control character as \xNN, so that the text can neither forge a line of a log nor
// drive a terminal.
std::string on_one_line(std::string_view text);

// Replaces each {NAME} that `fields` has. What it puts in is not looked at again.
using Fields = std::map<std::string, std::string>;
std::string fill_in(std::string_view text, const Fields &fields);

// Gives the same in every program and release, so the result may be stored.
std::uint64_t fnv1a_hash(std::string_view text);

// Gives "1 board" or "2 boards".
std::string counted(std::uint64_t count, std::string_view noun);

template <typename T>
void append(std::vector<T> &all, const std::vector<T> &more) {
  all.insert(all.end(), more.begin(), more.end());
}

// Gives a vector of what `convert`, a function or a member, makes of each item.
template <typename Range, typename Convert>
auto transformed(const Range &range, Convert convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *range.begin()))>> results;
  results.reserve(range.size());
  for (const auto &item : range) results.push_back(std::invoke(convert, item));
  return results;
}

template <typename Map>
auto keys_of(const Map &map) {
  return transformed(map, &Map::value_type::first);
}

// Gives the vectors that `convert` makes of the items, one after the other.
template <typename Range, typename Convert = std::identity>
auto flattened(Range &range, Convert convert = {}) {
  std::decay_t<decltype(std::invoke(convert, *range.begin()))> all;
  for (auto &item : range) append(all, std::invoke(convert, item));
  return all;
}

template <typename T, typename Predicate>
std::vector<T> filtered(std::vector<T> items, Predicate is_wanted) {
  std::erase_if(items, std::not_fn(is_wanted));
  return items;
}

template <typename Range, typename Value>
bool contains(const Range &range, const Value &value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

// Keeps the first of equal items, in their order.
template <typename T>
std::vector<T> distinct(const std::vector<T> &items) {
  std::vector<T> firsts;
  for (const T &item : items) {
    if (!contains(firsts, item)) firsts.push_back(item);
  }
  return firsts;
}

// Tells whether any item has `value` as that member.
template <typename Range, typename Value, typename Member>
bool contains(const Range &range, const Value &value, Member member) {
  return std::ranges::find(range, value, member) != range.end();
}

}  // namespace sfpga
