// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/step/readiness.h"

#include "agent/protocol_json.h"

namespace sfpga::slurm {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Readiness, agent_dir, channel, units, error,
                                                awaits_other_nodes)

constexpr unsigned readiness_version = 1;

Status write_readiness(const Path &file, const Readiness &readiness) {
  TRY(make_directories(file.parent_path(), 0700));
  return replace_file(file, encode_document(readiness_version, readiness), 0600,
                      Durability::until_reboot);
}

Result<Readiness> read_readiness(const Path &file) {
  return decode_document<Readiness>(file.native(), readiness_version, TRY(read_file(file)));
}

Strings step_variable_names() {
  return {"SLURM_FPGA_UNITS",   "SLURM_FPGA_DEVICES",   "SLURM_FPGA_ADDRESSES",
          "SLURM_FPGA_CHANNEL", "SLURM_FPGA_BITSTREAM", "SLURM_FPGA_LINKS"};
}

Result<std::map<std::string, std::string>> step_variables(const Readiness &readiness,
                                                          const Strings &unit_names) {
  Strings names;
  Strings devices;
  Strings addresses;
  Strings bitstreams;
  for (const PreparedUnit &unit : readiness.units) {
    if (!contains(unit_names, unit.name)) continue;
    names.push_back(unit.name);
    devices.insert(devices.end(), unit.devices.begin(), unit.devices.end());
    addresses.push_back(unit.address);
    if (!unit.bitstream.empty() && !contains(bitstreams, unit.bitstream)) {
      bitstreams.push_back(unit.bitstream);
    }
  }
  if (names.size() != unit_names.size()) {
    return fail(
        "this node reads the step's units as {}, which were not prepared for it; its "
        "fpga.yaml differs from slurmctld's",
        join(unit_names));
  }
  std::map<std::string, std::string> variables{
      {"SLURM_FPGA_UNITS", join(names)},
      {"SLURM_FPGA_DEVICES", join(devices)},
      {"SLURM_FPGA_ADDRESSES", join(addresses)},
      {"SLURM_FPGA_CHANNEL", std::to_string(readiness.channel)}};
  if (!bitstreams.empty()) variables["SLURM_FPGA_BITSTREAM"] = join(bitstreams);
  return variables;
}

}  // namespace sfpga::slurm
