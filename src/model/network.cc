// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/network.h"

#include <set>

namespace sfpga {

std::vector<Port> Network::ports() const {
  std::vector<Port> all;
  for (std::size_t node = 0; node < members.size(); ++node) {
    for (std::size_t unit = 0; unit < members[node].units.size(); ++unit) {
      for (unsigned number = 0; number < std::min(members[node].units[unit].ports, most_ports);
           ++number)
        all.push_back({node, unit, number});
    }
  }
  return all;
}

Strings Network::units_on(const std::string &node) const {
  const auto member = std::ranges::find(members, node, &Member::node);
  return member != members.end() ? transformed(member->units, &MemberUnit::name) : Strings{};
}

Result<Links> Network::links() const {
  JobShape shape{members.size(), members.empty() ? 0 : members[0].units.size(), most_ports};
  for (const Member &member : members) {
    shape.units = std::min(shape.units, member.units.size());
    for (const MemberUnit &unit : member.units) shape.ports = std::min(shape.ports, unit.ports);
  }
  Drawing drawing = TRY(draw_links(spec, shape));
  std::set<Port> used;
  for (const Link &link : drawing.links) used.insert({link.from, link.to.value_or(link.from)});
  for (const Port &port : used) {
    if (port.number < unit_of(port).ports) continue;
    return fail("the links need {} on {} of {}, which has {}", counted(port.number + 1, "port"),
                unit_of(port).name, node_of(port), unit_of(port).ports);
  }
  for (const Port &port : drawing.shares_the_rest ? ports() : std::vector<Port>{}) {
    if (!used.contains(port)) drawing.links.push_back({port, std::nullopt});
  }
  return drawing.links;
}

std::string Network::name_of(const Link &link, Naming naming) const {
  const auto name = [&](const Port &port) {
    return fmt::format(
        "{}:{}:ch{}", node_of(port),
        naming == Naming::ours ? unit_of(port).name : fmt::format("acl{}", port.unit), port.number);
  };
  return name(link.from) + "-" + (link.to ? name(*link.to) : "eth");
}

Strings Network::link_names() const {
  return transformed(named_links(), [this](const Link &link) { return name_of(link); });
}

}  // namespace sfpga
