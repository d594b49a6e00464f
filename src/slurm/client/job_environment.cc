// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/client/job_environment.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "protocol/variables.h"
#include "slurm/client/options.h"
#include "util/nearest.h"

namespace sfpga::slurm {
namespace {

using option::Id;
using enum option::Id;

// All the values that this component has given each option. Slurm would forward only the last.
using Given = std::array<Strings, option::count>;
Given given;

std::string name_of(Id id) { return option_names().at(id); }

Status attach(spank_t spank, const std::string &name, const std::string &value) {
  if (spank_job_control_setenv(spank, name.c_str(), value.c_str(), 1) == ESPANK_SUCCESS) return {};
  return fail("cannot attach {} to the job", name);
}

// The components of a step have one environment, so each would get the same designs.
Status attach_step_designs(const Given &values, const DesignOptions &with) {
  if (values[bitstream].empty() && std::getenv(step_designs_variable) == nullptr) return {};
  const std::string text =
      values[bitstream].empty()
          ? ""
          : TRY(within(name_of(bitstream), take_step_designs(values[bitstream].back(), with)));
  const char *earlier = std::getenv(step_designs_variable);
  if (components_so_far() > 1 && text != (earlier != nullptr ? earlier : ""))
    return fail(
        "the components of one step cannot differ in --fpga-bitstream; start a step for each");
  if (text.empty()) return {};
  return setenv(step_designs_variable, text.c_str(), 1) == 0 ? Status{}
                                                             : fail_errno("cannot set a variable");
}

Status attach_designs(spank_t spank, const Given &values) {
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
  if (joins_a_job()) return attach_step_designs(values, with);
  for (const auto &[id, variable] : {std::pair(bitstream, designs_variable),
                                     std::pair(remote_bitstream, remote_designs_variable)}) {
    if (values.at(id).empty()) continue;
    TRY(attach(spank, variable, TRY(take_designs(name_of(id), values.at(id).back(), with))));
  }
  return {};
}

Status attach_all(spank_t spank, const Given &values) {
  TRY(check_gres_option());

  Strings specs = values[more_links];
  if (!values[links].empty()) specs.insert(specs.begin(), values[links].back());
  if (!specs.empty()) TRY(attach(spank, links_variable, TRY(take_links(specs))));
  if (!values[remote].empty()) {
    TRY(attach(spank, remote_variable, TRY(take_remote(values[remote].back()))));
  } else if (!values[remote_bitstream].empty()) {
    return fail("--fpga-remote-bitstream needs --fpga-remote");
  }
  return attach_designs(spank, values);
}

}  // namespace

Strings option_names() {
  return transformed(client_options, [](auto &one) { return fmt::format("--{}", one.name); });
}

void forget_inherited_variables() {
  for (const std::string &name : our_variables_among(environ, false)) unsetenv(name.c_str());
}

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

Status send_options(spank_t spank) {
  // `given` is emptied, so that the next component of a heterogeneous job does not get these too.
  Status sent = attach_all(spank, std::exchange(given, {}));
  // Slurm goes on after a failure if our line is optional. These have the job or step refused then.
  if (!sent) spank_job_control_setenv(spank, designs_variable, "refused", 1);
  if (!sent && joins_a_job()) setenv(step_designs_variable, "refused", 1);
  return sent;
}

}  // namespace sfpga::slurm
