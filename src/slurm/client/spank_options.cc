// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/spank_options.h"

#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

#include "slurm/client/options.h"
#include "slurm/guard.h"

namespace sfpga::slurm {
namespace {

std::optional<std::string> bitstream_option;
std::optional<std::string> bind_option;
std::optional<std::string> links_option;
std::optional<std::string> remote_option;
std::optional<std::string> remote_bitstream_option;
Strings link_options;
bool reload_option = false;

template <std::optional<std::string> &Option>
int take_option(int /*id*/, const char *value, int /*remote*/) {
  return guarded_status([value] { Option = value; });
}

// Slurm would forward only the last.
int take_link_option(int /*id*/, const char *value, int /*remote*/) {
  return guarded_status([value] { link_options.emplace_back(value); });
}

int take_reload_option(int /*id*/, const char * /*value*/, int /*remote*/) {
  reload_option = true;
  return 0;
}

// SPANK does not write to it.
constexpr char *text(const char *literal) noexcept { return const_cast<char *>(literal); }

std::array<spank_option, 7> options{{
    {text("fpga-bitstream"), text("DESIGN[,DESIGN...]"),
     text("load a file or a catalogue design before the job starts: one for all "
          "units, or one for each unit of a node; %a is the array task id"),
     1, 0, take_option<bitstream_option>},
    {text("fpga-bind"), text("submit|start"),
     text("when the files of --fpga-bitstream are read (default: submit)"), 1, 0,
     take_option<bind_option>},
    {text("fpga-links"), text("SPEC"),
     text("wire the units' ports: pair, ring, clique, torus:XxY, or links such as "
          "n00:acl0:ch0-n01:acl0:ch0 and n00:acl0:ch1-eth"),
     1, 0, take_option<links_option>},
    {text("fpgalink"), text("SPEC"), text("adds to --fpga-links, and can be given several times"),
     1, 0, take_link_option},
    {text("fpga-reload"), nullptr, text("load the design even if the unit holds it already"), 0, 0,
     take_reload_option},
    {text("fpga-remote"), text("POOL[:N]"),
     text("ask for N slots (default: 1) of a pool of network-attached boards"), 1, 0,
     take_option<remote_option>},
    {text("fpga-remote-bitstream"), text("DESIGN[,DESIGN...]"),
     text("as --fpga-bitstream, for the slots of a job that has local FPGAs too"), 1, 0,
     take_option<remote_bitstream_option>},
}};

// As Slurm names them, without its SLURM_SPANK_ prefix.
Strings inherited_variables() {
  Strings names{designs_variable,        links_variable,     reload_variable, remote_variable,
                remote_designs_variable, allocator_variable, no_gres_variable};
  for (const spank_option &option : options)
    names.push_back("_SLURM_SPANK_OPTION_fpga_" + join(split(option.name, "-"), "_"));
  return names;
}

Status attach(spank_t spank, const std::string &name, const std::string &value) {
  if (spank_job_control_setenv(spank, name.c_str(), value.c_str(), 1) == ESPANK_SUCCESS) return {};
  return fail("cannot attach {} to the job", name);
}

}  // namespace

Status register_options(spank_t spank) {
  for (spank_option &option : options) {
    if (spank_option_register(spank, &option) != ESPANK_SUCCESS) {
      return fail("cannot register --{}", option.name);
    }
  }
  return {};
}

void forget_inherited_options(spank_t spank) {
  for (const std::string &name : inherited_variables()) {
    unsetenv(name.c_str());
    unsetenv(("SLURM_SPANK_" + name).c_str());
    spank_job_control_unsetenv(spank, name.c_str());
  }
}

Status send_options(spank_t spank) {
  // sbatch would read this component's options back from there for the next.
  forget_inherited_options(spank);
  const bool in_srun = spank_context() == S_CTX_LOCAL;
  if (!in_srun) spank_job_control_setenv(spank, allocator_variable.c_str(), "1", 1);
  // Taken, so that the next component of a heterogeneous job does not get them too.
  const auto designs = std::exchange(bitstream_option, std::nullopt);
  const auto remote_designs = std::exchange(remote_bitstream_option, std::nullopt);
  const auto bind = std::exchange(bind_option, std::nullopt);
  Strings links = std::exchange(link_options, {});
  if (const auto first = std::exchange(links_option, std::nullopt))
    links.insert(links.begin(), *first);

  if (!links.empty()) TRY(attach(spank, links_variable, TRY(take_links(links, in_srun))));
  if (std::exchange(reload_option, false)) TRY(attach(spank, reload_variable, "1"));
  if (declines_gres()) spank_job_control_setenv(spank, no_gres_variable.c_str(), "1", 1);
  if (const auto remote = std::exchange(remote_option, std::nullopt)) {
    TRY(attach(spank, remote_variable, TRY(take_remote(*remote, in_srun))));
  } else if (remote_designs) {
    return fail("--fpga-remote-bitstream needs --fpga-remote");
  }
  if (bind && !designs && !remote_designs) return fail("--fpga-bind needs --fpga-bitstream");
  const std::string binding = bind.value_or("submit");
  if (designs) {
    TRY(attach(spank, designs_variable,
               TRY(take_designs("--fpga-bitstream", *designs, binding, in_srun))));
  }
  if (!remote_designs) return {};
  return attach(spank, remote_designs_variable,
                TRY(take_designs("--fpga-remote-bitstream", *remote_designs, binding, in_srun)));
}

}  // namespace sfpga::slurm
