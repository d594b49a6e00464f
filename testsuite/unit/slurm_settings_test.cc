// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_text/slurm_settings.h"

#include "fixtures.h"

namespace sfpga::test {
namespace {

SlurmSettings good_settings() {
  SlurmSettings settings;
  settings.gres_types = "gpu,fpga_mgmt,fpga";
  settings.switch_type = "switch/fpga";
  settings.job_submit_plugins = "job_submit/lua,fpga";
  settings.select_type = "select/cons_tres";
  settings.task_plugin = "affinity,task/cgroup";
  settings.licenses = "vivado:4,fpga_channel:16";
  settings.prolog_contain = true;
  settings.prolog_defer_batch = true;
  return settings;
}

template <typename T>
std::string problems_with(T SlurmSettings::*field, const std::type_identity_t<T> &value) {
  SlurmSettings settings = good_settings();
  settings.*field = value;
  return join(scheduling_problems(settings)) + join(confinement_problems(settings, {true}));
}

}  // namespace

TEST(switch_parameters_are_read) {
  const auto parameters =
      value_of(parse_switch_parameters("FPGA_placement=First_Fit,fpga_first_channel=100"));
  expect(parameters.placement == Placement::first_fit);
  expect_eq(parameters.first_channel, 100);
  expect_eq(value_of(parse_switch_parameters("")).first_channel, 1);
  expect(value_of(parse_switch_parameters("")).placement == Placement::hybrid);
  expect_eq(value_of(parse_switch_parameters("fpga_delay=7")).delay_s, 7);
}

TEST(switch_parameters_are_strict) {
  expect_error(parse_switch_parameters("fpga_placment=pack"), "'fpga_placment' is unknown");
  expect_error(parse_switch_parameters("fpga_placement=best"),
               "use hybrid, delay, pack, round_robin or first_fit");
  expect_error(parse_switch_parameters("fpga_delay=0"), "fpga_delay is '0'");
  expect_error(parse_switch_parameters("fpga_placement=pack,fpga_placement=pack"), "twice");
  for (const std::string value : {"", "0", "-1", "100x", "1e3", "16777216"}) {
    expect_error(parse_switch_parameters("fpga_first_channel=" + value),
                 "fpga_first_channel is '" + value + "'");
  }
}

TEST(the_licence_count_is_the_pool) {
  expect_eq(value_of(parse_channel_count("vivado:4,fpga_channel:16")), 16);
  expect_error(parse_channel_count("vivado:4"), "set Licenses=vivado:4,fpga_channel:2048");
}

TEST(preemption_needs_a_pass_for_each_region_of_a_node) {
  SlurmSettings settings = good_settings();
  expect_eq(join(preemption_problems(settings, site())), "");
  settings.preempt_type = "preempt/qos";
  settings.preempt_parameters = "strict_order,reorder_count=7";
  expect_text(join(preemption_problems(settings, site())),
              "set PreemptParameters=strict_order,reorder_count=8");
  settings.preempt_parameters = "Reorder_Count=20,youngest_first";
  expect_eq(join(preemption_problems(settings, site())), "");
}

TEST(each_missing_setting_is_named) {
  using S = SlurmSettings;
  expect_eq(problems_with(&S::switch_parameters, "fpga_placement=hybrid"), "");
  expect_text(problems_with(&S::switch_type, ""), "SwitchType=switch/fpga");
  expect_text(problems_with(&S::job_submit_plugins, "fpga,lua"), "must end with fpga");
  expect_text(problems_with(&S::select_type, "select/linear"), "cons_tres");
  expect_text(problems_with(&S::gres_types, "fpga,fpga_mgmt"), "GresTypes=fpga_mgmt,fpga");
  expect_text(problems_with(&S::gres_types, "fpga"), "GresTypes=fpga_mgmt,fpga");
  expect_text(problems_with(&S::task_plugin, "task/affinity"), "task/cgroup");
  expect_text(problems_with(&S::prolog_defer_batch, false), "Contain,DeferBatch");
  expect_text(problems_with(&S::prolog_no_hold, true), "with NoHold");
  expect_text(problems_with(&S::prolog_run_in_job, true), "with RunInJob");
  expect_text(join(confinement_problems(good_settings(), {})), "ConstrainDevices=yes");
}

TEST(a_line_that_mends_a_setting_keeps_what_the_site_has) {
  using S = SlurmSettings;
  expect_text(problems_with(&S::gres_types, "fpga,gpu"), "set GresTypes=gpu,fpga_mgmt,fpga");
  expect_text(problems_with(&S::job_submit_plugins, "job_submit/fpga,lua"),
              "set JobSubmitPlugins=lua,fpga");
  expect_text(problems_with(&S::task_plugin, "affinity"), "set TaskPlugin=affinity,task/cgroup");
  expect_text(problems_with(&S::task_plugin, "task/none"), "set TaskPlugin=task/cgroup");
  SlurmSettings settings = good_settings();
  settings.other_prolog_flags = {"X11"};
  settings.prolog_no_hold = true;
  expect(join(confinement_problems(settings, {true}))
             .ends_with("set PrologFlags=X11,Contain,DeferBatch"));
  expect_eq(needed_licenses("fpga_remote_lab:9;vivado:4,fpga_channel:16",
                            value_of(parse(pool_yaml)).pools),
            "vivado:4,fpga_channel:16,fpga_remote_lab:3");
}

TEST(accounting_needs_every_type) {
  SlurmSettings settings = good_settings();
  expect_eq(accounting_problems(settings, site()), {});
  settings.uses_accounting = true;
  settings.accounting_tres = "cpu,gres/fpga,gres/fpga:board,gres/fpga:tenant,gres/fpga:large";
  expect_text(join(accounting_problems(settings, site())),
              "set "
              "AccountingStorageTRES=gres/fpga,gres/fpga:board,gres/fpga:tenant,gres/"
              "fpga:large,gres/fpga:small,gres/fpga:u55c");
}

}  // namespace sfpga::test
