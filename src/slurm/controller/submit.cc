// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/submit.h"

#include "core/admin_comment.h"
#include "slurm/client/options.h"
#include "slurm/controller/controller.h"
#include "slurm/controller/holdings.h"
#include "slurm/controller/job_books.h"
#include "slurm/controller/job_terms.h"
#include "slurm/controller/site.h"
#include "slurm/guard.h"

namespace sfpga::slurm {
namespace {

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

// Where a job keeps what its client sent, and our notes beside that.
struct SpankEnvironment {
  char **&entries;
  std::uint32_t &size;

  std::optional<std::string> get(const std::string &name) const {
    return spank_variable(entries, size, name);
  }
  void set(const std::string &name, const std::optional<std::string> &value) const {
    set_spank_variable(entries, size, name, value);
  }
};

// Checks the FPGA item among `items`, and writes them back with the type and the nodes that Slurm
// is to go by. Gives a warning, or nothing.
Result<std::string> vet_request(job_desc_msg_t &desc, const std::vector<GresItem> &items,
                                const JobTerms &terms, const SpankEnvironment &notes) {
  const auto site = current_site();
  if (!site->problem.empty()) {
    return fail("FPGA jobs cannot be taken until an administrator mends this: {}", site->problem);
  }
  const Config &config = site->config;
  const Request request = TRY(read_request(config, items, terms.node_count, plain_types(config)));
  const Designs designs = TRY(designs_in(notes.entries, notes.size));
  TRY(check_designs(config, request, designs, !designs.empty() && terms.may_bring_designs(*site)));
  Needs needs(request, designs, terms.constraint);
  Course course = needs.is_choosy() ? TRY(steer(needs, terms.hosts(config), terms.node_count))
                                    : Course{request.type, {}, ""};
  // Slurm shrinks only one of a job's two lists of units when the job loses a node.
  if (!terms.kills_on_node_failure)
    return fail("an FPGA job cannot outlive a node; leave out --no-kill");

  write_gres(desc.tres_per_node, items, course.type);
  note_asked_type(notes.entries, notes.size, request.type, course.type);
  if (!course.excluded.empty() || notes.get(own_excludes_variable)) {
    notes.set(own_excludes_variable, terms.excluded_nodes);
    if (!terms.excluded_nodes.empty()) course.excluded.push_back(terms.excluded_nodes);
    assign_string(desc.exc_nodes, join(course.excluded));
  }
  return course.warning;
}

// A script that was written before FPGAs were scheduled asks for none.
void add_default_request(job_desc_msg_t &desc, std::vector<GresItem> &items, char **message) {
  const auto site = current_site();
  const DefaultRequests &defaults = site->config.default_requests;
  if (defaults.empty()) return;
  const JobTerms terms = JobTerms::of_submission(desc);
  const auto has_default = [&defaults](const std::string &name) { return defaults.contains(name); };
  if (std::ranges::none_of(terms.partitions, has_default)) return;
  const Hosts hosts = terms.hosts(site->config);
  auto request = default_request(defaults, terms.partitions, hosts, terms.node_count);
  if (!request) {
    if (terms.partitions.size() > 1)
      tell_user(message,
                "warning: the job gets no FPGAs by default in these partitions together; ask with "
                "--gres");
    return;
  }
  // `all` is all that the job's design fits.
  const Designs designs =
      designs_in(desc.spank_job_env, desc.spank_job_env_size).value_or(Designs{});
  for (; defaults.at(terms.partitions[0]).count == 0 && !designs.empty() && request->count > 1;
       --request->count) {
    Needs needs(*request, designs, terms.constraint);
    if (steer(needs, hosts, terms.node_count)) break;
  }
  items.push_back({gres_name, request->type, request->count});
  if (terms.kills_on_node_failure) return;
  desc.kill_on_node_fail = 1;
  tell_user(message, "warning: --no-kill is ignored, since the job gets FPGAs by default");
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

Status vet_pending_update(job_desc_msg_t &desc, job_record_t &job, std::vector<GresItem> items) {
  JobTerms terms = JobTerms::of_job(job);
  if (!terms.apply(desc) && desc.tres_per_node == nullptr) return {};
  const SpankEnvironment notes{job.spank_job_env, job.spank_job_env_size};
  // Under its new terms another narrower type may be the better one.
  const bool names_gres = desc.tres_per_node != nullptr;
  for (GresItem &item : items) {
    if (!names_gres && item.name == gres_name) item.type = asked_type(job, item.type);
  }
  TRY(vet_request(desc, items, terms, notes));
  if (!names_gres && text_of(desc.tres_per_node) == text_of(job.tres_per_node))
    xfree(desc.tres_per_node);
  return {};
}

// Slurm hands one update to each part of an array or a heterogeneous job in turn, with what we
// wrote into it for the last. So what was typed is kept in a field that updates do not use.
void undo_our_changes(job_desc_msg_t &desc) {
  const SpankEnvironment typed{desc.spank_job_env, desc.spank_job_env_size};
  const bool is_first = !typed.get("SFPGA_TYPED");
  typed.set("SFPGA_TYPED", "1");
  const std::initializer_list<std::pair<const char *, char **>> fields = {
      {"SFPGA_TYPED_GRES", &desc.tres_per_node},
      {"SFPGA_TYPED_LICENSES", &desc.licenses},
      {"SFPGA_TYPED_EXCLUDE", &desc.exc_nodes}};
  for (const auto &[name, field] : fields) {
    if (is_first) {
      typed.set(name, *field != nullptr ? std::optional<std::string>(*field) : std::nullopt);
    } else {
      xfree(*field);
      if (const auto value = typed.get(name)) assign_string(*field, *value);
    }
  }
}

}  // namespace

Status vet_submission(job_desc_msg_t &desc, char **message) {
  // The components of a heterogeneous job come one after another, in one thread. Slurm allows
  // licences only on the first, and all share its channel.
  thread_local bool first_component_has_channel = false;
  const bool is_component = is_set(desc.het_job_offset);
  const bool is_first = !is_component || desc.het_job_offset == 0;
  const SpankEnvironment notes{desc.spank_job_env, desc.spank_job_env_size};
  notes.set(asked_types_variable, std::nullopt);
  notes.set(own_excludes_variable, std::nullopt);
  notes.set(awaited_type_variable, std::nullopt);

  std::vector<GresItem> items = parse_gres(desc.tres_per_node);
  // Slurm's parser drops fpga:0, by which a job declines.
  if (text_of(desc.tres_per_node).find("gres/" + gres_name) == std::string::npos &&
      !names_fpga(items) && !notes.get(no_gres_variable)) {
    add_default_request(desc, items, message);
  }
  const bool needs_channel = names_fpga(items) || (is_component && is_first &&
                                                   names_channel_license(text_of(desc.licenses)));
  if (is_first) first_component_has_channel = needs_channel;

  TRY(refuse_unsupported_forms(desc));

  if (names_fpga(items)) {
    const std::string warning = TRY(vet_request(desc, items, JobTerms::of_submission(desc), notes));
    if (!warning.empty()) tell_user(message, "warning: " + warning);
  } else if (!TRY(designs_in(notes.entries, notes.size)).empty()) {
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
  if (job.array_job_id != 0 || job.het_job_id != 0) undo_our_changes(desc);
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

  if (has_fpgas) TRY(vet_pending_update(desc, job, items));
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
