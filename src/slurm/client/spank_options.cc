// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/spank_options.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "protocol/variables.h"
#include "slurm/client/options.h"
#include "util/nearest.h"

namespace sfpga::slurm {
namespace {

unsigned plugstack_lines = 0;
std::size_t components_taken = 0;

// An option's place in `options`.
enum Id : std::uint8_t {
  bitstream,
  binding,
  links,
  more_links,
  reload,
  reuse,
  remote,
  remote_bitstream,
  id_count
};

// All the values that this component has given each option. Slurm would forward only the last.
using Given = std::array<Strings, id_count>;
Given given;

int take_option(int id, const char *value, int is_remote);

// SPANK does not write to the texts of an option.
constexpr char *text(const char *literal) noexcept { return const_cast<char *>(literal); }

constexpr int needs_value = 1;
constexpr int may_have_value = 2;

std::array<spank_option, id_count> options{{
    {text("fpga-bitstream"), text("DESIGN[,DESIGN...]"),
     text("load a file or a catalogue design before the job starts: one for all "
          "units, or one for each unit of a node; %a is the array task id"),
     needs_value, bitstream, take_option},
    {text("fpga-bind"), text("submit|start"),
     text("when the files of --fpga-bitstream are read (default: submit)"), needs_value, binding,
     take_option},
    {text("fpga-links"), text("SPEC"),
     text("wire the units' ports: pair, ring, clique, torus:XxY, or links such as "
          "n00:acl0:ch0-n01:acl0:ch0 and n00:acl0:ch1-eth"),
     needs_value, links, take_option},
    {text("fpgalink"), text("SPEC"), text("adds to --fpga-links, and can be given several times"),
     needs_value, more_links, take_option},
    {text("fpga-reload"), nullptr, text("load even a reusable design that the unit holds already"),
     may_have_value, reload, take_option},
    {text("fpga-reuse"), nullptr,
     text("a reset restores the design, so skip the load if your last job left it in the unit"),
     may_have_value, reuse, take_option},
    {text("fpga-remote"), text("POOL[:N]"),
     text("ask for N slots (default: 1) of a pool of network-attached boards"), needs_value, remote,
     take_option},
    {text("fpga-remote-bitstream"), text("DESIGN[,DESIGN...]"),
     text("as --fpga-bitstream, for the slots of a job that has local FPGAs too"), needs_value,
     remote_bitstream, take_option},
}};

std::string name_of(Id id) { return fmt::format("--{}", options.at(id).name); }

// scrontab has no SPANK environment for its jobs, and Slurm crashes if it is asked for that there.
bool has_job_environment() { return dlsym(RTLD_DEFAULT, "spank_set_job_env") != nullptr; }

Status note_option(Id id, const std::string &value) {
  if (!has_job_environment()) {
    return fail(
        "scrontab cannot pass {0} on to its job; let the entry's command be 'sbatch {0}{1} ...'",
        name_of(id), value.empty() ? "" : "=" + value);
  }
  if ((id == reload || id == reuse) && !contains(Strings{"", "yes", "no"}, value)) {
    return fail("{0} is {1}{2}; use {0}=yes or {0}=no", name_of(id), quote(value),
                did_you_mean(value, {"yes", "no"}));
  }
  given.at(id).push_back(value);
  return {};
}

// A node hears of the options through slurmctld.
int take_option(int id, const char *value, int is_remote) {
  if (is_remote != 0) return 0;
  return guarded_status(
      [=] { return note_option(static_cast<Id>(id), value != nullptr ? value : ""); });
}

// Slurm hands a job's SPANK options down through its environment, so that an sbatch inside the job
// would inherit them.
void forget_inherited_options(spank_t spank) {
  Strings names{designs_variable,        links_variable,     reload_variable, remote_variable,
                remote_designs_variable, allocator_variable, no_gres_variable};
  for (const spank_option &option : options)
    names.push_back("_SLURM_SPANK_OPTION_fpga_" + join(split(option.name, "-"), "_"));
  for (const std::string &name : names) {
    unsetenv(name.c_str());
    unsetenv(("SLURM_SPANK_" + name).c_str());
    spank_job_control_unsetenv(spank, name.c_str());
  }
}

// salloc runs its command in no task, so nothing would set our variables anew for it.
void forget_inherited_variables() {
  for (const std::string &name : our_variables_among(environ, false)) unsetenv(name.c_str());
}

// SPANK has no hook for an option that nobody knows: the client just exits.
void explain_exit(int status, void * /*unused*/) {
  if (status == 0) return;
  guarded([] {
    Strings names;
    for (const spank_option &option : options)
      names.push_back(name_of(static_cast<Id>(option.val)));
    point_out_misspelt_option(names, components_taken);
  });
}

Status attach(spank_t spank, const std::string &name, const std::string &value) {
  if (spank_job_control_setenv(spank, name.c_str(), value.c_str(), 1) == ESPANK_SUCCESS) return {};
  return fail("cannot attach {} to the job", name);
}

Status attach_designs(spank_t spank, const Given &values, bool in_srun) {
  const auto is_on = [&values](Id id) {
    return !values.at(id).empty() && values.at(id).back() != "no";
  };
  if (is_on(reload) && is_on(reuse))
    return fail("--fpga-reload and --fpga-reuse contradict each other; add =no to one of them");
  if (is_on(reload)) TRY(attach(spank, reload_variable, "1"));
  if (values[bitstream].empty() && values[remote_bitstream].empty()) {
    if (!values[binding].empty()) return fail("--fpga-bind needs --fpga-bitstream");
    if (is_on(reuse)) return fail("--fpga-reuse needs --fpga-bitstream");
  }
  const DesignOptions with{values[binding].empty() ? "submit" : values[binding].back(),
                           is_on(reuse)};
  for (const auto &[id, variable] : {std::pair(bitstream, designs_variable),
                                     std::pair(remote_bitstream, remote_designs_variable)}) {
    if (values.at(id).empty()) continue;
    TRY(attach(spank, variable,
               TRY(take_designs(name_of(id), values.at(id).back(), with, in_srun))));
  }
  return {};
}

Status attach_all(spank_t spank, const Given &values) {
  const bool in_srun = spank_context() == S_CTX_LOCAL;
  if (!in_srun) spank_job_control_setenv(spank, allocator_variable.c_str(), "1", 1);
  TRY(check_gres_option());
  if (declines_gres()) spank_job_control_setenv(spank, no_gres_variable.c_str(), "1", 1);
  Strings specs = values[more_links];
  if (!values[links].empty()) specs.insert(specs.begin(), values[links].back());
  if (!specs.empty()) TRY(attach(spank, links_variable, TRY(take_links(specs, in_srun))));
  if (!values[remote].empty()) {
    TRY(attach(spank, remote_variable, TRY(take_remote(values[remote].back(), in_srun))));
  } else if (!values[remote_bitstream].empty()) {
    return fail("--fpga-remote-bitstream needs --fpga-remote");
  }
  return attach_designs(spank, values, in_srun);
}

}  // namespace

HookCalls &note_call(Hook hook) noexcept {
  // srun starts the components of a heterogeneous job in a thread each.
  thread_local std::array<HookCalls, static_cast<std::size_t>(Hook::job_epilog) + 1> all;
  if (hook == Hook::init) ++plugstack_lines;
  HookCalls &calls = all[static_cast<std::size_t>(hook)];
  // An epilog's process has had no init, and serves one job.
  calls.is_repeat = plugstack_lines == 0 ? calls.count > 0 : calls.count % plugstack_lines != 0;
  ++calls.count;
  return calls;
}

Status register_options(spank_t spank) {
  for (spank_option &option : options) {
    if (options_need_values()) option.has_arg = needs_value;
    if (spank_option_register(spank, &option) != ESPANK_SUCCESS) {
      return fail("cannot register --{}", option.name);
    }
  }
  return {};
}

void start_client(spank_t spank) {
  if (spank_context() == S_CTX_ALLOCATOR) forget_inherited_variables();
  if (!has_job_environment()) return;
  forget_inherited_options(spank);
  on_exit(explain_exit, nullptr);
}

Status send_options(spank_t spank) {
  if (!has_job_environment()) return {};
  // sbatch would read this component's options back from the environment for the next.
  forget_inherited_options(spank);
  ++components_taken;
  // `given` is emptied, so that the next component of a heterogeneous job does not get these too.
  Status sent = attach_all(spank, std::exchange(given, {}));
  // Slurm goes on after a failure if our line is optional. This has slurmctld refuse the job then.
  if (!sent) spank_job_control_setenv(spank, designs_variable.c_str(), "refused", 1);
  return sent;
}

}  // namespace sfpga::slurm
