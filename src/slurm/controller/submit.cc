// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/submit.h"

#include "core/admin_comment.h"
#include "slurm/controller/controller.h"
#include "slurm/controller/holdings.h"
#include "slurm/controller/job_books.h"
#include "slurm/controller/site.h"
#include "slurm/guard.h"

namespace sfpga::slurm {
namespace {

bool is_set(std::uint32_t value) { return value != NO_VAL && value != INFINITE; }

Status refuse_unsupported_forms(const job_desc_msg_t &desc) {
  const std::initializer_list<std::pair<const char *, const char *>> forms = {
      {desc.tres_per_job, "per job"},
      {desc.tres_per_socket, "per socket"},
      {desc.tres_per_task, "per task"},
      {desc.cpus_per_tres, "as a basis for CPUs"},
      {desc.mem_per_tres, "as a basis for memory"}};
  for (const auto &[field, form] : forms) {
    if (!names_fpga(parse_gres(field))) continue;
    return fail("FPGAs cannot be requested {}; ask for them per node, with --gres=fpga:TYPE:N",
                form);
  }
  if (text_of(desc.tres_per_task).find(channel_license) != std::string::npos) {
    return fail("an FPGA job gets one {} licence by itself; take it out of --tres-per-task",
                channel_license);
  }
  return {};
}

// Checks the FPGA item among `items`, and writes them back with its type spelled out. Gives
// a warning, or nothing.
Result<std::string> vet_request(job_desc_msg_t &desc, const std::vector<GresItem> &items,
                                const Designs &designs, std::uint32_t node_count,
                                bool kills_on_node_failure) {
  const auto site = current_site();
  if (!site->problem.empty()) {
    return fail("FPGA jobs cannot be taken until an administrator mends this: {}", site->problem);
  }
  if (!is_set(node_count)) node_count = 1;
  const Request request = TRY(read_request(site->config, items, node_count));
  TRY(check_designs(site->config, request, designs));
  std::string warning = TRY(check_designs_fit(site->config, request, designs, node_count));
  // Slurm shrinks only one of a job's two lists of units when the job loses a node.
  if (!kills_on_node_failure) return fail("an FPGA job cannot outlive a node; leave out --no-kill");

  Strings spelled;
  for (const GresItem &item : items) {
    const std::string &type = item.name == gres_name ? request.type : item.type;
    spelled.push_back(
        fmt::format("gres/{}{}{}:{}", item.name, type.empty() ? "" : ":", type, item.count));
  }
  assign_string(desc.tres_per_node, join(spelled));
  return warning;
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

Status vet_admin_comment(job_desc_msg_t &desc, job_record_t &job, uid_t caller) {
  const std::string incoming = text_of(desc.admin_comment);
  if (!is_report(incoming)) {
    // An administrator's text replaces the site's part, and leaves ours.
    const auto record = find_record(text_of(job.admin_comment)).value_or(std::nullopt);
    if (record && allocation_of(job) != nullptr) {
      assign_string(desc.admin_comment, with_record(incoming, *record));
    }
    return {};
  }
  if (caller != 0) return fail("only a node's slurmstepd reports on its FPGAs");
  take_report(job, TRY(decode_report(incoming)));
  xfree(desc.admin_comment);
  return {};
}

Status keep_license(job_desc_msg_t &desc, const job_record_t &job) {
  if (desc.licenses == nullptr) return {};
  if (is_active(job) && !names_channel_license(desc.licenses)) {
    return fail("job {} keeps its {} licence until it ends; use scancel to end it", job.job_id,
                channel_license);
  }
  return set_licenses(desc, text_of(desc.licenses), true);
}

Status vet_active_update(job_desc_msg_t &desc, const job_record_t &job, bool holds_license) {
  if (is_set(desc.min_nodes) || desc.req_nodes != nullptr) {
    return fail("job {} holds FPGAs and cannot be resized; submit a job of the new size",
                job.job_id);
  }
  if (desc.tres_per_node != nullptr) {
    return fail("job {} holds FPGAs; its GRES can change only while it is pending", job.job_id);
  }
  return holds_license ? keep_license(desc, job) : Status{};
}

}  // namespace

Status vet_submission(job_desc_msg_t &desc, char **message) {
  // The components of a heterogeneous job come one after another, in one thread. Slurm allows
  // licences only on the first, and all share its channel.
  thread_local bool first_component_has_channel = false;
  const bool is_component = is_set(desc.het_job_offset);
  const bool is_first = !is_component || desc.het_job_offset == 0;
  const std::vector<GresItem> items = parse_gres(desc.tres_per_node);
  const bool needs_channel = names_fpga(items) || (is_component && is_first &&
                                                   names_channel_license(text_of(desc.licenses)));
  if (is_first) first_component_has_channel = needs_channel;

  TRY(refuse_unsupported_forms(desc));
  const Designs designs = TRY(designs_in(desc.spank_job_env, desc.spank_job_env_size));
  if (names_fpga(items)) {
    const std::string warning =
        TRY(vet_request(desc, items, designs, desc.min_nodes, desc.kill_on_node_fail != 0));
    if (!warning.empty()) tell_user(message, "warning: " + warning);
  } else if (!designs.empty()) {
    return fail(
        "--fpga-bitstream needs FPGAs to load; add --gres=fpga:board:1 or "
        "--gres=fpga:tenant:N");
  }

  if (!needs_channel) return refuse_stray_license(desc);
  if (is_first) return set_licenses(desc, text_of(desc.licenses), true);
  if (first_component_has_channel) return {};
  return fail(
      "a heterogeneous job with FPGAs needs a channel; add --licenses={} to its first component",
      channel_license);
}

Status vet_update(job_desc_msg_t &desc, job_record &job, uid_t caller) {
  if (desc.admin_comment != nullptr) TRY(vet_admin_comment(desc, job, caller));
  TRY(refuse_unsupported_forms(desc));
  const bool had_fpgas = names_fpga(parse_gres(job.tres_per_node));
  const auto items =
      parse_gres(desc.tres_per_node != nullptr ? desc.tres_per_node : job.tres_per_node);
  const bool has_fpgas = names_fpga(items);
  const bool leads_fpga_components =
      job.het_job_id != 0 && names_channel_license(text_of(job.licenses));
  if (!had_fpgas && !has_fpgas && !leads_fpga_components) return refuse_stray_license(desc);

  // A client can send these flags, with which Slurm would drop the licence unasked.
  desc.bitflags &= ~(RESET_LIC_JOB | RESET_LIC_TASK);
  if (!had_fpgas && !has_fpgas) return keep_license(desc, job);
  const bool carries_license = job.het_job_id == 0 || job.het_job_offset == 0;
  if (is_active(job)) {
    if (had_fpgas) return vet_active_update(desc, job, carries_license);
    return fail("job {} has started, and cannot be given FPGAs; submit a new job", job.job_id);
  }
  // Slurm would show the new request and go on scheduling the old one.
  if (items.empty()) return fail("Slurm cannot take a job's last GRES away; submit a new job");
  if (job.het_job_id != 0 && had_fpgas != has_fpgas) {
    return fail("a component of a heterogeneous job cannot gain or lose FPGAs; submit a new job");
  }

  const bool keeps_killing =
      desc.kill_on_node_fail == NO_VAL16 ? job.kill_on_node_fail != 0 : desc.kill_on_node_fail != 0;
  if (has_fpgas && (desc.tres_per_node != nullptr || is_set(desc.min_nodes) || !keeps_killing)) {
    const Designs designs = TRY(designs_in(job.spank_job_env, job.spank_job_env_size));
    const std::uint32_t nodes =
        is_set(desc.min_nodes) || job.details == nullptr ? desc.min_nodes : job.details->min_nodes;
    TRY(vet_request(desc, items, designs, nodes, keeps_killing));
  }
  if (desc.licenses != nullptr || desc.tres_per_node != nullptr) {
    const std::string licenses = text_of(desc.licenses != nullptr ? desc.licenses : job.lic_req);
    TRY(set_licenses(desc, licenses, has_fpgas && carries_license));
  }
  return {};
}

void tell_user(char **message, const std::string &line) {
  if (message == nullptr) return;
  const std::string earlier = text_of(*message);
  assign_string(*message, earlier + (earlier.empty() ? "" : "\n") + "fpga: " + line);
}

}  // namespace sfpga::slurm
