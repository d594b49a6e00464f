// SPDX-License-Identifier: GPL-2.0-or-later
// The topologies that have a name. slurm-fpga(7) describes them.
#include "model/links.h"

#include <array>

#include "util/nearest.h"

namespace sfpga {
namespace {

// Each unit is given as its port 0.
using Units = std::vector<Port>;

Link link(const Port &from, unsigned from_port, const Port &to, unsigned to_port) {
  return {{from.node, from.unit, from_port}, Port{to.node, to.unit, to_port}};
}

// Gives the first `per_node` units of each node, node by node.
Units first_units(const JobShape &shape, std::size_t per_node) {
  Units units;
  for (std::size_t node = 0; node < shape.nodes; ++node) {
    for (std::size_t unit = 0; unit < per_node; ++unit) units.push_back({node, unit, 0});
  }
  return units;
}

Result<Links> pairs(const JobShape &shape) {
  if (shape.units == 1 && shape.nodes % 2 != 0)
    return fail("it needs an even number of units, and the job has {}", shape.nodes);
  const Units units = first_units(shape, shape.units == 1 ? 1 : shape.units / 2 * 2);
  Links links;
  for (std::size_t first = 0; first < units.size(); first += 2) {
    for (unsigned port = 0; port < std::max(shape.ports, 1U); ++port)
      links.push_back(link(units[first], port, units[first + 1], port));
  }
  return links;
}

// Links port `in_port` + 1 of each unit to port `in_port` of the next.
Links ring(const Units &units, unsigned in_port) {
  Links links;
  for (std::size_t at = 0; at < units.size(); ++at)
    links.push_back(link(units[at], in_port + 1, units[(at + 1) % units.size()], in_port));
  return links;
}

Result<Links> clique(const JobShape &shape) {
  const Units units = first_units(shape, shape.units);
  if (units.size() < 2) return fail("it needs 2 units, and the job has 1");
  if (units.size() - 1 > most_ports)
    return fail("{} units would need {} ports each", units.size(), units.size() - 1);
  Links links;
  // In Noctua 2's clique a link joins ports of one number, and the diagonals are doubled.
  constexpr std::array<unsigned, 4> partner_by_port{2, 1, 3, 3};
  const bool is_noctuas =
      shape.nodes == 2 && shape.units == 2 && shape.ports >= partner_by_port.size();
  for (unsigned one = 0; one < units.size(); ++one) {
    for (unsigned port = 0; port < (is_noctuas ? partner_by_port.size() : units.size() - 1);
         ++port) {
      const unsigned other = is_noctuas ? one ^ partner_by_port.at(port) : port + 1;
      if (other > one)
        links.push_back(link(units[one], port, units[other], is_noctuas ? port : one));
    }
  }
  return links;
}

// The torus is filled row by row. Ports 0 to 3 lead north, south, west and east.
Result<Links> torus(const Units &units, std::size_t width, std::size_t height) {
  if (width * height > units.size())
    return fail("it needs {}, and the job has {}", counted(width * height, "unit"), units.size());
  Links links;
  for (std::size_t row = 0; row < height; ++row) {
    for (std::size_t column = 0; column < width; ++column) {
      const Port &unit = units[row * width + column];
      links.push_back(link(unit, 1, units[(row + 1) % height * width + column], 0));
      links.push_back(link(unit, 3, units[row * width + (column + 1) % width], 2));
    }
  }
  return links;
}

std::optional<std::pair<std::size_t, std::size_t>> torus_size(std::string_view name) {
  constexpr std::string_view start = "torus:";
  if (!name.starts_with(start)) return std::nullopt;
  const Strings sides = split(name.substr(start.size()), "x");
  if (sides.size() != 2) return std::nullopt;
  const std::size_t width = parse_unsigned(sides[0]).value_or(0);
  const std::size_t height = parse_unsigned(sides[1]).value_or(0);
  if (std::min(width, height) == 0 || std::max(width, height) > most_links) return std::nullopt;
  return std::pair(width, height);
}

bool is_noctua_name(std::string_view name) {
  constexpr std::array<std::string_view, 8> names{"ringo",  "ringn",  "ringz",  "torus2",
                                                  "torus3", "torus4", "torus5", "torus6"};
  return contains(names, name);
}

// Noctua 2's topologies were made for nodes of two boards with four ports. A ring's letter draws
// its way through the column of first boards and the column of second ones.
Result<Links> noctua_topology(std::string_view name, const JobShape &shape) {
  if (shape.units < 2) return fail("it needs 2 units on each node, and the job has 1");
  Units units = first_units(shape, 2);
  if (name.starts_with("torus")) {
    const auto width = static_cast<std::size_t>(name.back() - '0');
    if (units.size() < width)
      return fail("it needs {} nodes, and the job has {}", (width + 1) / 2, shape.nodes);
    return torus(units, width, units.size() / width);
  }
  if (name != "ringz") {
    const auto second_boards = std::stable_partition(
        units.begin(), units.end(), [](const Port &unit) { return unit.unit == 0; });
    if (name == "ringo") std::reverse(second_boards, units.end());
  }
  Links links = ring(units, 0);
  append(links, ring(units, 2));
  return links;
}

}  // namespace

std::string nearest_topology(std::string_view typed) {
  const std::size_t colon = typed.find(':');
  if (colon == std::string_view::npos) {
    const std::string name =
        nearest_name(typed, {"pair", "ring", "clique", "torus:", "ringO", "ringN", "ringZ",
                             "torus2", "torus3", "torus4", "torus5", "torus6"});
    return name == "torus:" ? "torus:XxY" : name;
  }
  if (typed.substr(0, colon) != "torus" && nearest_name(typed.substr(0, colon), {"torus"}).empty())
    return "";
  const std::string name = "torus" + std::string(typed.substr(colon));
  return torus_size(name) ? name : "torus:XxY";
}

bool is_topology(std::string_view name) {
  return name == "pair" || name == "ring" || name == "clique" || is_noctua_name(name) ||
         torus_size(name);
}

Result<Links> draw_topology(std::string_view name, const JobShape &shape) {
  if (shape.nodes > most_links || shape.nodes * shape.units > most_links)
    return fail("a topology joins at most {} units", most_links);
  if (name == "pair") return pairs(shape);
  if (name == "ring") return ring(first_units(shape, shape.units), 0);
  if (name == "clique") return clique(shape);
  if (const auto size = torus_size(name))
    return torus(first_units(shape, shape.units), size->first, size->second);
  return noctua_topology(name, shape);
}

}  // namespace sfpga
