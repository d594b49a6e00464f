// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/submit/validate.h"

#include "slurm/slurmctld/slots.h"

namespace sfpga::slurm {
namespace {

Status check_can_be_taken(const ControllerConfig &config, const JobConstraints &constraints) {
  if (!config.problem.empty())
    return fail("FPGA jobs cannot be taken until an administrator mends this: {}", config.problem);
  // Slurm shrinks only one of a job's two lists of units when the job loses a node. And a node that
  // is lost to a job can go on using its slots.
  if (!constraints.kills_on_node_failure)
    return fail("an FPGA job cannot outlive a node; leave out --no-kill");
  return {};
}

Status check_reach(const Pool &pool, const Hosts &hosts, std::size_t node_count) {
  std::size_t usable = 0;
  for (const Host &host : hosts) {
    if (host.is_required && !pool.nodes.contains(host.name))
      return fail("{} does not reach the pool {}; take it out of --nodelist", host.name, pool.name);
    if (host.is_allowed) ++usable;
  }
  if (usable >= node_count) return {};
  return fail("the job needs {}, and of those that it may use, {} {} the pool {}",
              counted(node_count, "node"), usable, usable == 1 ? "reaches" : "reach", pool.name);
}

}  // namespace

Status refuse_unsupported_forms(const job_desc_msg_t &desc) {
  const std::initializer_list<std::pair<const char *, const char *>> forms = {
      {desc.tres_per_job, "per job"},
      {desc.tres_per_socket, "per socket"},
      {desc.cpus_per_tres, "as a basis for CPUs"},
      {desc.mem_per_tres, "as a basis for memory"}};
  for (const auto &[field, form] : forms) {
    if (!names_fpga(parse_gres(field))) continue;
    return fail(
        "FPGAs cannot be requested {}; ask for them per node, with --gres=fpga:TYPE:N, or per "
        "task, with --tres-per-task=gres/fpga:TYPE=N",
        form);
  }
  if (text_of(desc.tres_per_task).find(channel_license) != std::string::npos) {
    return fail("an FPGA job gets one {} licence by itself; take it out of --tres-per-task",
                channel_license);
  }
  if (text_of(desc.tres_per_task).find(pool_license_prefix) != std::string::npos)
    return fail("a pool's licence comes only with --fpga-remote; take it out of --tres-per-task");
  return {};
}

Result<std::string> validate_request(job_desc_msg_t &desc, const std::vector<GresItem> &items,
                                     const JobConstraints &constraints, const JobNotes &notes) {
  const auto config = current_config();
  TRY(check_can_be_taken(*config, constraints));
  const Requests requests =
      TRY(read_requests(*config, items, constraints.node_count, plain_types(*config)));
  const Designs designs = TRY(designs_in(notes.designs));
  TRY(check_designs(*config, requests, designs,
                    !designs.empty() && constraints.may_bring_designs(*config)));
  const unsigned ports = TRY(constraints.ports_for(*config, requests, notes.links.value_or("")));
  Hosts hosts;
  std::string warning;
  // Each task of an array goes where its own designs fit.
  for (const Designs &list : lists_by_task(designs)) {
    Demand demand(*config, requests, list, constraints.constraint, ports);
    if (demand.needs_certain_units() && hosts.empty()) hosts = constraints.hosts(*config);
    const std::string doubt = TRY(check_fits(demand, hosts, constraints.nodes_needed(hosts)));
    if (warning.empty()) warning = doubt;
    TRY(check_units_can_do_without(*config, demand, constraints));
  }
  write_requests(desc.tres_per_node, desc.tres_per_task, requests);
  return warning;
}

Status validate_slot_request(const SlotRequest &request, const JobConstraints &constraints,
                             const JobNotes &notes) {
  const auto config = current_config();
  TRY(check_can_be_taken(*config, constraints));
  const Designs designs = TRY(designs_in(notes.remote_designs));
  const Pool &pool = *TRY(check_slots(*config, request, designs, constraints));
  const Hosts hosts = constraints.hosts(*config);
  TRY(check_reach(pool, hosts, constraints.nodes_needed(hosts)));
  return check_slots_can_do_without(*config, constraints);
}

Status set_pool_license(job_desc_msg_t &desc, const std::optional<SlotRequest> &request) {
  if (desc.licenses != nullptr)
    assign_string(desc.licenses, TRY(with_pool_license(desc.licenses, request)));
  return {};
}

Status refuse_stray_license(const job_desc_msg_t &desc) {
  if (!names_channel_license(text_of(desc.licenses))) return {};
  return fail(
      "the {} licence comes only with FPGAs; take it out of --licenses, or add "
      "--gres=fpga:TYPE:N",
      channel_license);
}

Status set_licenses(job_desc_msg_t &desc, std::string_view licenses, bool with_channel) {
  assign_string(desc.licenses, TRY(with_channel_license(licenses, with_channel)));
  return {};
}

}  // namespace sfpga::slurm
