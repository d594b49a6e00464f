// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_text/gres_text.h"

namespace sfpga {
namespace {

Bits read_bits(std::string_view ranges) {
  Bits bits;
  for (const std::string &range : split(ranges)) {
    const Strings ends = split(range, "-");
    const auto low = parse_unsigned(ends.empty() ? "" : ends.front());
    const auto high = parse_unsigned(ends.empty() ? "" : ends.back());
    if (!low || !high || *high >= Layout::most_offers) continue;
    for (std::size_t bit = *low; bit <= *high; ++bit) bits.push_back(bit);
  }
  return bits;
}

ShownGres read_item(std::string_view text, std::string_view remark) {
  constexpr std::string_view tres_prefix = "gres/";
  constexpr std::string_view indexes = "IDX:";
  ShownGres shown{{"", "", 1}, std::string(text), {}};
  if (text.starts_with(tres_prefix)) text.remove_prefix(tres_prefix.size());
  Strings words = split(text, ":=");
  if (const auto count = words.size() > 1 ? parse_unsigned(words.back()) : std::nullopt) {
    shown.item.count = *count;
    words.pop_back();
  }
  if (!words.empty()) shown.item.name = words[0];
  if (words.size() > 1 && words[1] != "(null)") shown.item.type = words[1];
  if (!remark.starts_with(indexes)) return shown;
  remark.remove_prefix(indexes.size());
  constexpr std::size_t longest_list = 63;
  if (remark.size() >= longest_list) remark = remark.substr(0, remark.rfind(','));
  shown.bits = read_bits(remark);
  return shown;
}

}  // namespace

std::vector<ShownGres> read_gres_list(std::string_view list) {
  std::vector<ShownGres> items;
  std::size_t start = 0;
  bool is_in_brackets = false;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    const char letter = at < list.size() ? list[at] : '\0';
    if (letter == '(' || letter == ')') is_in_brackets = letter == '(';
    if (at < list.size() && (letter != ',' || is_in_brackets)) continue;
    const std::string_view item = list.substr(start, at - start);
    start = at + 1;
    const std::size_t remark = item.ends_with(')') ? item.rfind('(') : std::string_view::npos;
    if (item.empty() || remark == 0) continue;
    items.push_back(
        remark == std::string_view::npos
            ? read_item(item, "")
            : read_item(item.substr(0, remark), item.substr(remark + 1, item.size() - remark - 2)));
  }
  return items;
}

std::vector<ShownGres> fpgas_in(std::string_view list) {
  std::vector<ShownGres> items = read_gres_list(list);
  std::erase_if(items, [](const ShownGres &shown) { return shown.item.name != gres_name; });
  for (ShownGres &shown : items) {
    if (shown.item.type.empty()) shown.item.type = board_type;
  }
  return items;
}

}  // namespace sfpga
