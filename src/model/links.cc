// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/links.h"

#include <map>

#include "util/nearest.h"

namespace sfpga {
namespace {

constexpr std::size_t longest_spec = 32768;
const std::string shared_network = "eth";

std::optional<unsigned> number_after(std::string_view prefix, std::string_view text) {
  constexpr std::size_t most_digits = 6;
  if (!text.starts_with(prefix) || text.size() > prefix.size() + most_digits) return std::nullopt;
  const auto number = parse_unsigned(text.substr(prefix.size()));
  return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

std::optional<Port> parse_port(std::string_view text) {
  const Strings parts = split(text, ":");
  if (parts.size() != 3) return std::nullopt;
  const auto node = number_after("n", parts[0]);
  const auto unit = number_after("acl", parts[1]);
  const auto number = number_after("ch", parts[2]);
  if (!node || !unit || !number) return std::nullopt;
  return Port{*node, *unit, *number};
}

// Noctua 2's editor numbers the switches that it draws. They are all one.
bool is_shared_network(std::string_view text) {
  return text == shared_network || number_after(shared_network, text);
}

std::optional<Link> parse_link(std::string_view item) {
  Strings ends = split(item, "-");
  if (ends.size() != 2) return std::nullopt;
  if (is_shared_network(ends[0])) std::swap(ends[0], ends[1]);
  const auto from = parse_port(ends[0]);
  const auto to = parse_port(ends[1]);
  if (!from || (!to && !is_shared_network(ends[1]))) return std::nullopt;
  return Link{*from, to};
}

// Gives the topology or link that was meant. A link keeps its numbers, and gets the right prefixes.
std::string nearest_item(const std::string &typed) {
  if (std::string topology = nearest_topology(typed); !topology.empty()) return topology;
  Strings ends = split(typed, "-");
  if (ends.size() != 2)
    return contains(typed, ':') ? "" : nearest_name(typed, {no_links, shared_network});
  for (std::string &end : ends) {
    Strings numbers = split(end, "abcdefghijklmnopqrstuvwxyz:;._");
    std::erase(numbers, "");
    if (numbers.size() == 3) {
      end = fmt::format("n{}:acl{}:ch{}", numbers[0], numbers[1], numbers[2]);
    } else if (!contains(end, ':') && !nearest_name(end, {shared_network}).empty()) {
      end = shared_network;
    }
  }
  return parse_link(join(ends, "-")) ? join(ends, "-") : "";
}

Status check_is_within(const Port &port, const JobShape &shape) {
  if (port.node >= shape.nodes) {
    return fail("it needs {}, and the job has {}; n00 is the first", counted(port.node + 1, "node"),
                shape.nodes);
  }
  if (port.unit >= shape.units) {
    return fail("it needs {} on each node, and the job has {}; acl0 is the first",
                counted(port.unit + 1, "unit"), shape.units);
  }
  return {};
}

Result<Links> draw_item(const std::string &item, const JobShape &shape) {
  const auto link = parse_link(item);
  if (!link) return draw_topology(item, shape);
  TRY(check_is_within(link->from, shape));
  if (link->to) TRY(check_is_within(*link->to, shape));
  return Links{*link};
}

}  // namespace

std::string relative_name(const Port &port) {
  return fmt::format("n{:02}:acl{}:ch{}", port.node, port.unit, port.number);
}

Result<std::string> normalised_links(std::string_view spec) {
  if (spec.size() > longest_spec)
    return fail("it has {} characters, and at most {} fit", spec.size(), longest_spec);
  Strings items = split(spec, ", \t\r\n");
  std::erase(items, "");
  if (items.empty()) return fail("it is empty; name a topology or links");
  for (const std::string &item : items) {
    const std::string name = to_lower(item);
    if (name == no_links && items.size() > 1) return fail("{} stands alone", no_links);
    if (name == no_links || name == shared_network || is_topology(name) || parse_link(name))
      continue;
    return fail(
        "{} is neither a link such as n00:acl0:ch0-n01:acl0:ch0 or n00:acl0:ch0-eth, nor one of "
        "{}{}",
        quote(item), topology_names, did_you_mean(nearest_item(name)));
  }
  return join(items);
}

unsigned Drawing::ports_needed() const {
  unsigned needed = 0;
  for (const Link &link : links)
    needed = std::max({needed, link.from.number + 1, link.to.value_or(link.from).number + 1});
  return needed;
}

Result<Drawing> draw_links(std::string_view spec, const JobShape &shape) {
  Drawing drawing{{}, spec.empty()};
  if (spec.empty()) return drawing;
  const Strings items = split(TRY(normalised_links(spec)));
  if (shape.nodes == 0 || shape.units == 0) return fail("the job has no units");
  std::map<Port, const std::string *> users;
  for (const std::string &item : items) {
    const std::string name = to_lower(item);
    drawing.shares_the_rest = drawing.shares_the_rest || name == shared_network;
    if (name == shared_network || name == no_links) continue;
    for (const Link &link : TRY(within(item, draw_item(name, shape)))) {
      std::vector<Port> ends{link.from};
      if (link.to && link.to != link.from) ends.push_back(*link.to);
      for (const Port &port : ends) {
        const auto [user, is_first] = users.emplace(port, &item);
        if (!is_first)
          return fail("{} is in two links: {} and {}", relative_name(port), *user->second, item);
      }
      drawing.links.push_back(link);
      if (drawing.links.size() > most_links) return fail("it has more than {} links", most_links);
    }
  }
  return drawing;
}

}  // namespace sfpga
