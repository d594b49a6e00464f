// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/step/variables.h"

#include <algorithm>

namespace sfpga::slurm {

Strings variable_names() {
  return {"SLURM_FPGA_UNITS",   "SLURM_FPGA_DEVICES",   "SLURM_FPGA_ADDRESSES",
          "SLURM_FPGA_CHANNEL", "SLURM_FPGA_BITSTREAM", "SLURM_FPGA_LINKS"};
}

Result<std::vector<Unit>> units_of_step(const Readiness &readiness, const NodeSetup &setup,
                                        const Bits &bits) {
  std::vector<Unit> units;
  for (const PreparedUnit &unit : readiness.units) {
    const auto stands_for_it = [&](std::size_t bit) {
      return bit < setup.unit_of_bit.size() && setup.unit_of_bit[bit].name == unit.name &&
             setup.inventory.at(setup.unit_of_bit[bit].board).address == unit.address;
    };
    const auto bit = std::ranges::find_if(bits, stands_for_it);
    if (bit != bits.end()) units.push_back(setup.unit_of_bit[*bit]);
  }
  if (units.size() == bits.size()) return units;
  // The step's cgroup is open to what its bits mean now, which may be another job's units.
  return fail(
      "this node's layout in fpga.yaml differs from slurmctld's, or has changed since the job "
      "started");
}

Variables variables_for(const std::vector<Unit> &units, Channel channel, const Inventory &inventory,
                        const JobState &state) {
  Strings names;
  Strings devices;
  Strings addresses;
  Strings bitstreams;
  for (const Unit &unit : units) {
    const BoardDevices &board = inventory.at(unit.board);
    names.push_back(unit.name);
    append(devices, paths_of(board.of_part(unit.part)));
    addresses.push_back(board.address);
    const auto held = std::ranges::find(state.units, unit.name, &HeldUnit::name);
    for (const std::string &path : held != state.units.end() ? held->bitstreams() : Strings{}) {
      if (!contains(bitstreams, path)) bitstreams.push_back(path);
    }
  }
  Variables variables{{"SLURM_FPGA_UNITS", join(names)},
                      {"SLURM_FPGA_DEVICES", join(devices)},
                      {"SLURM_FPGA_ADDRESSES", join(addresses)},
                      {"SLURM_FPGA_CHANNEL", std::to_string(channel)}};
  if (!bitstreams.empty()) variables["SLURM_FPGA_BITSTREAM"] = join(bitstreams);
  return variables;
}

}  // namespace sfpga::slurm
