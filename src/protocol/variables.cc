// SPDX-License-Identifier: GPL-2.0-or-later
#include "protocol/variables.h"

#include <cstring>

namespace sfpga {

Strings variable_names() {
  return {"SLURM_FPGA_UNITS",         "SLURM_FPGA_DEVICES",       "SLURM_FPGA_ADDRESSES",
          channel_variable,           "SLURM_FPGA_BITSTREAM",     "SLURM_FPGA_LINKS",
          "SLURM_FPGA_EXTRA_DEVICES", "SLURM_FPGA_RANK_UNIT",     "SLURM_FPGA_RANK_DEVICES",
          "SLURM_FPGA_RANK_ADDRESS",  channel_device_variable,    "SLURM_FPGA_CABLE",
          "SLURM_FPGA_CONSOLE",       "SLURM_FPGA_LOADER_OPTIONS"};
}

Strings our_variables_among(char **environment, bool has_units) {
  Strings names;
  for (char **entry = environment; entry != nullptr && *entry != nullptr; ++entry)
    names.emplace_back(*entry, std::strcspn(*entry, "="));
  const Strings fixed = variable_names();
  const bool has_our_links = has_units || contains(names, channel_variable);
  const auto is_link = [](const std::string &name) {
    const auto index = parse_unsigned(name.substr(name.find_last_not_of("0123456789") + 1));
    return index && name == link_variable(*index);
  };
  return filtered(names, [&](const std::string &name) {
    return contains(fixed, name) || name.starts_with(slot_variable_prefix) ||
           (has_our_links && is_link(name));
  });
}

PreparedUnit describe_unit(const Unit &unit, const BoardDevices &board, const HeldUnit &holder) {
  PreparedUnit prepared{unit.name,
                        board.address,
                        paths_of(board.on_card(unit.part)),
                        holder.design(unit.part).label(),
                        holder.bitstreams(unit.part),
                        {}};
  if (unit.part != whole_board) return prepared;
  prepared.extra_devices = paths_of(board.extra.nodes);
  append(prepared.extra_devices, paths_of(board.for_runtime));
  prepared.jtag = board.jtag;
  // Many boards have their console on a USB device of its own.
  for (const DeviceNode &device : board.jtag.cable.empty() ? DeviceNodes{} : board.extra.nodes) {
    if (prepared.jtag.console.empty() && is_terminal(device)) prepared.jtag.console = device.path;
  }
  return prepared;
}

Variables variables_for(const std::vector<PreparedUnit> &units, Channel channel,
                        std::size_t local_rank) {
  const Strings devices = flattened(units, &PreparedUnit::devices);
  const Strings extra_devices = flattened(units, &PreparedUnit::extra_devices);
  const Strings bitstreams = distinct(flattened(units, &PreparedUnit::bitstreams));

  Variables variables{{"SLURM_FPGA_UNITS", join(transformed(units, &PreparedUnit::name))},
                      {"SLURM_FPGA_DEVICES", join(devices)},
                      {"SLURM_FPGA_ADDRESSES", join(transformed(units, &PreparedUnit::address))},
                      {channel_variable, std::to_string(channel)}};
  if (!bitstreams.empty()) variables["SLURM_FPGA_BITSTREAM"] = join(bitstreams);
  if (!extra_devices.empty()) variables["SLURM_FPGA_EXTRA_DEVICES"] = join(extra_devices);
  const auto add_jtag = [&](const char *name, std::string JtagAccess::*member) {
    const Strings values =
        transformed(units, [member](const PreparedUnit &unit) { return unit.jtag.*member; });
    if (!join(values, "").empty()) variables[name] = join(values);
  };
  add_jtag("SLURM_FPGA_CABLE", &JtagAccess::cable);
  add_jtag("SLURM_FPGA_CONSOLE", &JtagAccess::console);
  add_jtag("SLURM_FPGA_LOADER_OPTIONS", &JtagAccess::options);
  if (units.empty()) return variables;
  const PreparedUnit &own = units[local_rank % units.size()];
  variables["SLURM_FPGA_RANK_UNIT"] = own.name;
  variables["SLURM_FPGA_RANK_DEVICES"] = join(own.devices);
  variables["SLURM_FPGA_RANK_ADDRESS"] = own.address;
  return variables;
}

Variables variables_for(const SlotGrant &grant) {
  if (grant.empty()) return {};
  Variables variables{{slot_variable_prefix + "POOL", grant.pool},
                      {slot_variable_prefix + "SLOTS", join(grant.names())}};
  for (std::size_t index = 0; index < grant.slots.size(); ++index) {
    const Slot &slot = grant.slots[index];
    Properties told{
        {"name", slot.name}, {"board", slot.board}, {"slot", std::to_string(slot.number)}};
    if (!slot.devices.empty()) told["devices"] = join(slot.devices);
    told.insert(slot.properties.begin(), slot.properties.end());
    for (const auto &[key, value] : told)
      variables[fmt::format("{}{}_{}", slot_variable_prefix, index, to_upper(key))] = value;
  }
  return variables;
}

void add_links(const Network &network, const std::string &node,
               const std::vector<PreparedUnit> &units, Variables &variables) {
  const auto is_own = [&](const Port &port) {
    return network.node_of(port) == node &&
           contains(units, network.unit_of(port).name, &PreparedUnit::name);
  };
  Strings own;
  std::size_t index = 0;
  for (const Link &link : network.named_links()) {
    variables[link_variable(index++)] = network.name_of(link, Network::Naming::noctuas);
    if (is_own(link.from) || (link.to && is_own(*link.to))) own.push_back(network.name_of(link));
  }
  if (!own.empty()) variables["SLURM_FPGA_LINKS"] = join(own);
}

}  // namespace sfpga
