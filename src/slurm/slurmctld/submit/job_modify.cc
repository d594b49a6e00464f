// SPDX-License-Identifier: GPL-2.0-or-later
// What job_submit/fpga does for `scontrol update`, and for the nodes' reports that come that way.
#include <functional>

#include "records/node_report.h"
#include "slurm/slurmctld/controller.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/jobs/held_jobs.h"
#include "slurm/slurmctld/state.h"
#include "slurm/slurmctld/submit/validate.h"

namespace sfpga::slurm {
namespace {

// An update leaves out the fields that stay.
const char *updated(const char *fresh, const char *old) { return fresh != nullptr ? fresh : old; }

bool changes_gres(const job_desc_msg_t &desc) {
  return desc.tres_per_node != nullptr || desc.tres_per_task != nullptr;
}

Status validate_admin_comment(job_desc_msg_t &desc, job_record_t &job, uid_t caller) {
  const std::string incoming = text_of(desc.admin_comment);
  if (!is_report(incoming)) {
    // An administrator's text replaces the site's part, and leaves ours.
    const auto record = record_in(job);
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

Status validate_active_update(job_desc_msg_t &desc, const job_record_t &job, bool holds_license) {
  if (is_set(desc.min_nodes) || desc.req_nodes != nullptr) {
    return fail("job {} holds FPGAs and cannot be resized; submit a job of the new size",
                job.job_id);
  }
  if (changes_gres(desc)) {
    return fail("job {} holds FPGAs; its GRES can change only while it is pending", job.job_id);
  }
  return holds_license ? keep_license(desc, job) : Status{};
}

Status validate_pending_update(job_desc_msg_t &desc, job_record_t &job,
                               const std::vector<GresItem> &items) {
  if (job.details != nullptr) state().hold_reviews.note_waiting(job.details->submit_time);
  if (desc.clusters != nullptr || desc.cluster_features != nullptr)
    return fail("an FPGA job runs on the cluster where it was submitted; submit a new job");
  TRY(make_way_for_update(*current_config(), job, desc));
  JobConstraints constraints = JobConstraints::of_job(job);
  if (!constraints.apply(desc) && !changes_gres(desc)) return {};
  const JobNotes notes = JobNotes::of(job);
  if (const auto slots = notes.slot_request())
    TRY(validate_slot_request(*slots, constraints, notes));
  if (!names_fpga(items)) return {};
  const bool is_per_task = std::ranges::any_of(
      items, [](const GresItem &item) { return item.name == gres_name && item.is_per_task; });
  char *&field = is_per_task ? desc.tres_per_task : desc.tres_per_node;
  const std::string as_it_is = text_of(is_per_task ? job.tres_per_task : job.tres_per_node);
  const bool is_named = field != nullptr;
  if (!is_named) assign_string(field, as_it_is);
  TRY(validate_request(desc, items, constraints, notes));
  if (!is_named && text_of(field) == as_it_is) xfree(field);
  return {};
}

// Validates the update of a job that has slots and no units.
Status validate_slots_update(job_desc_msg_t &desc, job_record_t &job,
                             const std::vector<GresItem> &items) {
  if (is_active(job)) return validate_active_update(desc, job, true);
  TRY(validate_pending_update(desc, job, items));
  return keep_license(desc, job);
}

// Slurm hands one update to each part of an array or a heterogeneous job in turn, with what we
// wrote into it for the last. So what was typed is kept in a field that updates do not use.
void undo_our_changes(job_desc_msg_t &desc) {
  const auto get = std::bind_front(spank_variable, std::ref(desc.spank_job_env),
                                   std::ref(desc.spank_job_env_size));
  const auto set = std::bind_front(set_spank_variable, std::ref(desc.spank_job_env),
                                   std::ref(desc.spank_job_env_size));
  const bool is_first = !get("SFPGA_TYPED");
  set("SFPGA_TYPED", "1");
  const std::initializer_list<std::pair<const char *, char **>> fields = {
      {"SFPGA_TYPED_GRES", &desc.tres_per_node},
      {"SFPGA_TYPED_TRES_PER_TASK", &desc.tres_per_task},
      {"SFPGA_TYPED_LICENSES", &desc.licenses}};
  for (const auto &[name, field] : fields) {
    if (is_first) {
      set(name, *field != nullptr ? std::optional<std::string>(*field) : std::nullopt);
    } else {
      xfree(*field);
      if (const auto value = get(name)) assign_string(*field, *value);
    }
  }
}

Status validate_needs(job_desc_msg_t &desc, job_record_t &job, bool has_slots) {
  const bool had_fpgas =
      names_fpga(parse_gres(job.tres_per_node, job.tres_per_task)) || has_taken_all(job);
  const auto items = parse_gres(updated(desc.tres_per_node, job.tres_per_node),
                                updated(desc.tres_per_task, job.tres_per_task));

  const bool has_fpgas = names_fpga(items);
  const bool wants_own_channel = has_slots || wants_channel(*current_config(), desc);
  const bool carries_license = job.het_job_id == 0 || job.het_job_offset == 0;
  const std::string licenses = text_of(updated(desc.licenses, job.lic_req));
  // A job also has the licence if it leads components with FPGAs, or has the site's other GRES.
  const bool has_license = names_channel_license(text_of(job.licenses));
  if (!had_fpgas && !has_fpgas && !has_license && !has_slots) {
    if (!wants_own_channel || !carries_license || is_active(job)) return refuse_stray_license(desc);
    return set_licenses(desc, licenses, true);
  }

  // A client can send these flags, with which Slurm would drop the licence unasked.
  desc.bitflags &= ~(RESET_LIC_JOB | RESET_LIC_TASK);
  if (!had_fpgas && !has_fpgas)
    return has_slots ? validate_slots_update(desc, job, items) : keep_license(desc, job);
  if (is_active(job)) {
    if (had_fpgas) return validate_active_update(desc, job, carries_license && has_license);
    return fail("job {} has started, and cannot be given FPGAs; submit a new job", job.job_id);
  }
  // Slurm would show the new request and go on scheduling the old one.
  if (items.empty()) return fail("Slurm cannot take a job's last GRES away; submit a new job");
  if (job.het_job_id != 0 && had_fpgas != has_fpgas) {
    return fail("a component of a heterogeneous job cannot gain or lose FPGAs; submit a new job");
  }

  if (has_fpgas || has_slots) TRY(validate_pending_update(desc, job, items));
  if (desc.licenses == nullptr && !changes_gres(desc)) return {};
  return set_licenses(desc, licenses, (has_fpgas || wants_own_channel) && carries_license);
}

}  // namespace

Status validate_update(job_desc_msg_t &desc, job_record &job, uid_t caller) {
  if (job.array_job_id != 0 || job.het_job_id != 0) undo_our_changes(desc);
  if (desc.admin_comment != nullptr) TRY(validate_admin_comment(desc, job, caller));
  TRY(refuse_unsupported_forms(desc));
  const auto slots = slot_request_of(job);
  TRY(validate_needs(desc, job, slots.has_value()));
  return set_pool_license(desc, slots);
}

}  // namespace sfpga::slurm
