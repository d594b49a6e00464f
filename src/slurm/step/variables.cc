// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/step/variables.h"

#include <algorithm>

namespace sfpga::slurm {

Strings variable_names() {
  return {"SLURM_FPGA_UNITS",   "SLURM_FPGA_DEVICES",   "SLURM_FPGA_ADDRESSES",
          "SLURM_FPGA_CHANNEL", "SLURM_FPGA_BITSTREAM", "SLURM_FPGA_LINKS"};
}

Result<Variables> variables_for(const Readiness &readiness, const NodeSetup &setup,
                                const Bits &bits) {
  Strings names;
  Strings devices;
  Strings addresses;
  Strings bitstreams;
  for (const PreparedUnit &unit : readiness.units) {
    const auto stands_for_it = [&](std::size_t bit) {
      return bit < setup.unit_of_bit.size() && setup.unit_of_bit[bit].name == unit.name &&
             setup.inventory.at(setup.unit_of_bit[bit].board).address == unit.address;
    };
    if (std::ranges::none_of(bits, stands_for_it)) continue;
    names.push_back(unit.name);
    devices.insert(devices.end(), unit.devices.begin(), unit.devices.end());
    addresses.push_back(unit.address);
    if (!unit.bitstream.empty() && !contains(bitstreams, unit.bitstream)) {
      bitstreams.push_back(unit.bitstream);
    }
  }
  // The step's cgroup is open to what its bits mean now, which may be another job's units.
  if (names.size() != bits.size()) {
    return fail(
        "this node's layout in fpga.yaml differs from slurmctld's, or has changed since the job "
        "started");
  }
  Variables variables{{"SLURM_FPGA_UNITS", join(names)},
                      {"SLURM_FPGA_DEVICES", join(devices)},
                      {"SLURM_FPGA_ADDRESSES", join(addresses)},
                      {"SLURM_FPGA_CHANNEL", std::to_string(readiness.channel)}};
  if (!bitstreams.empty()) variables["SLURM_FPGA_BITSTREAM"] = join(bitstreams);
  return variables;
}

}  // namespace sfpga::slurm
