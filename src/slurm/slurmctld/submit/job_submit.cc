// SPDX-License-Identifier: GPL-2.0-or-later
// What the job_submit plugin does in slurmctld. An update runs under the write locks.
#include "slurm/slurmctld/controller.h"

#include "slurm/slurmctld/state.h"
#include "slurm/slurmctld/submit/validate.h"

namespace sfpga::slurm {
namespace {

// Gives how many of the units in `all` suit the job's designs, links and constraint, or else 1.
std::uint64_t all_that_suit(const Config &config, const Request &all, const job_desc_msg_t &desc,
                            const JobConstraints &constraints, const Hosts &hosts) {
  const JobNotes notes = JobNotes::of(desc);
  const Designs designs = designs_in(notes.designs).value_or(Designs{});
  const std::string links = notes.links.value_or("");
  const std::size_t node_count = constraints.nodes_needed(hosts);
  const std::vector<Designs> lists = lists_by_task(designs);
  for (std::uint64_t count = all.count; count > 1; --count) {
    const Requests requests{{all.type, count}};
    const unsigned ports = ports_for_links(config, requests, links, node_count).value_or(0);
    const auto fits = [&](const Designs &list) {
      if (!check_list_length(requests, list.size())) return false;
      Demand demand(config, requests, list, constraints.constraint, ports);
      return !demand.accepts_other_shells() && check_fits(demand, hosts, node_count).has_value();
    };
    if (std::ranges::all_of(lists, fits)) return count;
  }
  return 1;
}

// A script that was written before FPGAs were scheduled asks for none.
void add_default_request(job_desc_msg_t &desc, std::vector<GresItem> &items, char **message) {
  const auto config = current_config();
  const DefaultRequests &defaults = config->default_requests;
  if (defaults.empty()) return;
  const JobConstraints constraints = JobConstraints::of_submission(desc);
  const auto has_default = [&defaults](const std::string &name) { return defaults.contains(name); };
  if (std::ranges::none_of(constraints.partitions, has_default)) return;
  const Hosts hosts = constraints.hosts(*config);
  auto request =
      default_request(defaults, constraints.partitions, hosts, constraints.nodes_needed(hosts));
  if (!request) {
    if (constraints.partitions.size() > 1)
      tell_user(message,
                "warning: the job gets no FPGAs by default in these partitions together; ask with "
                "--gres");
    return;
  }
  if (defaults.at(constraints.partitions[0]).count == 0) {
    request->count = all_that_suit(*config, *request, desc, constraints, hosts);
  }
  items.push_back({gres_name, request->type, request->count});
  if (constraints.kills_on_node_failure) return;
  desc.kill_on_node_fail = 1;
  tell_user(message, "warning: --no-kill is ignored, since the job gets FPGAs by default");
}

// --fpga-bitstream is for the slots of a job that has no units.
Status move_designs_to_slots(JobNotes &notes) {
  if (!notes.designs) return {};
  if (notes.remote_designs)
    return fail("the job has only slots; give either --fpga-bitstream or --fpga-remote-bitstream");
  std::swap(notes.designs, notes.remote_designs);
  return {};
}

// scrontab and programs on Slurm's API send a script without our SPANK plugin's notes.
Status validate_script(const job_desc_msg_t &desc, JobNotes &notes) {
  if (desc.script == nullptr || notes.allocator) return {};
  if (desc.crontab_entry != nullptr && cron_script_declines_gres(desc.script)) notes.no_gres = "1";
  return check_needs_no_plugin(desc.script);
}

// Slurm takes no update of a scrontab job, so its nodes could not tell each other they are ready.
Status keep_cron_job_on_one_node(job_desc_msg_t &desc) {
  if (desc.crontab_entry == nullptr ||
      !names_fpga(parse_gres(desc.tres_per_node, desc.tres_per_task)))
    return {};
  if (JobConstraints::of_submission(desc).node_count > 1)
    return fail("an FPGA job of scrontab has one node; let the entry's command be 'sbatch ...'");
  desc.min_nodes = desc.max_nodes = 1;
  return {};
}

// A federation sends each update of a job to the cluster where it was submitted, so on any other
// its nodes' reports would be lost.
Status keep_at_origin(job_desc_msg_t &desc) {
  if (fed_mgr_fed_rec == nullptr) return {};
  const std::string own = text_of(slurm_conf.cluster_name);
  const Strings asked = split(to_lower(text_of(desc.clusters)));
  if (desc.fed_siblings_viable != 0 ||
      (!asked.empty() && !contains(asked, own) && !contains(asked, "all")))
    return fail(
        "in a federation an FPGA job runs where it is submitted; use --clusters with one name");
  assign_string(desc.clusters, own);
  return {};
}

Status validate_units(job_desc_msg_t &desc, const std::vector<GresItem> &items,
                      const JobConstraints &constraints, const JobNotes &notes, char **message) {
  if (names_fpga(items)) {
    const std::string warning = TRY(validate_request(desc, items, constraints, notes));
    state().hold_reviews.note_waiting(time(nullptr));
    if (!warning.empty()) tell_user(message, "warning: " + warning);
  } else if (!TRY(designs_in(notes.designs)).empty()) {
    return fail(
        "--fpga-bitstream needs FPGAs to load; add --gres=fpga:board:1 or "
        "--gres=fpga:tenant:N");
  } else if (notes.links) {
    return fail(
        "--fpga-links needs FPGAs to link; add --gres=fpga:board:N or --gres=fpga:tenant:N");
  }
  return {};
}

Status validate_needs(job_desc_msg_t &desc, JobNotes &notes,
                      const std::optional<SlotRequest> &slots, char **message) {
  // The components of a heterogeneous job come one after another, in one thread. Slurm allows
  // licences only on the first, and all share its channel.
  thread_local bool first_component_has_channel = false;
  const bool is_component = is_set(desc.het_job_offset);
  const bool is_first = !is_component || desc.het_job_offset == 0;

  std::vector<GresItem> items = parse_gres(desc.tres_per_node, desc.tres_per_task);
  // Slurm's parser drops fpga:0, by which a job declines.
  if (!names_fpga(items) &&
      text_of(desc.tres_per_node).find("gres/" + gres_name) != std::string::npos)
    notes.no_gres = "1";
  const bool declines = !names_fpga(items) && notes.no_gres;
  if (!names_fpga(items) && !declines && !slots) add_default_request(desc, items, message);
  if (desc.shared == JOB_SHARED_NONE && !declines && !current_config()->lack_of_select.empty())
    TRY(check_whole_nodes_can_do_without(*current_config(), JobConstraints::of_submission(desc)));
  // A later component with only the site's other GRES takes a spare channel if it must.
  const bool needs_channel =
      names_fpga(items) || (is_first && wants_channel(*current_config(), desc)) ||
      (is_component && is_first && names_channel_license(text_of(desc.licenses)));
  if (is_first) first_component_has_channel = needs_channel;

  TRY(refuse_unsupported_forms(desc));
  if (slots || names_fpga(items)) TRY(keep_at_origin(desc));

  const JobConstraints constraints =
      slots || names_fpga(items) ? JobConstraints::of_submission(desc) : JobConstraints{};
  if (slots) {
    if (!is_first)
      return fail("Slurm gives licences only to a first component, so --fpga-remote goes there");
    if (!names_fpga(items)) TRY(move_designs_to_slots(notes));
    TRY(validate_slot_request(*slots, constraints, notes));
    state().hold_reviews.note_waiting(time(nullptr));
  }
  TRY(validate_units(desc, items, constraints, notes, message));

  if (!needs_channel) return refuse_stray_license(desc);
  if (is_first) return set_licenses(desc, text_of(desc.licenses), true);
  if (first_component_has_channel) return {};
  return fail(
      "a heterogeneous job with FPGAs needs a channel; add --licenses={} to its first component",
      channel_license);
}

}  // namespace

Status validate_submission(job_desc_msg_t &desc, char **message) {
  JobNotes notes = JobNotes::of(desc);
  const auto slots =
      notes.remote ? std::optional(TRY(parse_slot_request(*notes.remote))) : std::nullopt;
  TRY(validate_script(desc, notes));
  TRY(validate_needs(desc, notes, slots, message));
  TRY(keep_cron_job_on_one_node(desc));
  TRY(set_pool_license(desc, slots));
  notes.write_to(desc);
  return {};
}

void tell_user(char **message, const std::string &line) {
  if (message == nullptr) return;
  const std::string earlier = text_of(*message);
  assign_string(*message, earlier + (earlier.empty() ? "" : "\n") + "fpga: " + line);
}

}  // namespace sfpga::slurm
