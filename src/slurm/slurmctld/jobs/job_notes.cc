// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/job_notes.h"

#include <span>

#include "slurm/hooks/client.h"

namespace sfpga::slurm {
namespace {

struct Variable {
  std::string name;
  JobNotes::Note JobNotes::*note;
  bool is_clients = false;
};

// Pending jobs keep these names across an upgrade.
const std::vector<Variable> &variables() {
  // It is never destroyed, since slurmctld exits with threads still running.
  static const auto *const all =
      new std::vector<Variable>{{designs_variable, &JobNotes::designs, true},
                                {links_variable, &JobNotes::links, true},
                                {reload_variable, &JobNotes::reload, true},
                                {remote_variable, &JobNotes::remote, true},
                                {remote_designs_variable, &JobNotes::remote_designs, true},
                                {allocator_variable, &JobNotes::allocator, true},
                                {no_gres_variable, &JobNotes::no_gres, true},
                                {terminal_variable, &JobNotes::on_terminal, true},
                                {"SFPGA_AWAITED_TYPE", &JobNotes::awaited_type},
                                {"SFPGA_OWN_GRES", &JobNotes::own_gres},
                                {"SFPGA_FAULTS_MET", &JobNotes::faults_met},
                                {"SFPGA_REFUSED_BY", &JobNotes::refused_by},
                                {"SFPGA_FAILED_ON", &JobNotes::failed_on},
                                {"SFPGA_ASKED_TYPES", &JobNotes::asked_types},
                                {"SFPGA_OWN_EXCLUDES", &JobNotes::own_excludes}};
  return *all;
}

const std::string &name_of(JobNotes::Note JobNotes::*note) {
  return std::ranges::find(variables(), note, &Variable::note)->name;
}

JobNotes notes_in(char **environment, std::uint32_t size, bool only_clients) {
  JobNotes notes;
  for (const char *entry : std::span(environment, environment != nullptr ? size : 0)) {
    const std::string_view text = entry != nullptr ? entry : "";
    const std::size_t equals = text.find('=');
    const auto known = std::ranges::find(variables(), text.substr(0, equals), &Variable::name);
    if (equals == text.npos || known == variables().end() || (only_clients && !known->is_clients))
      continue;
    if (JobNotes::Note &note = notes.*known->note; !note) note = text.substr(equals + 1);
  }
  return notes;
}

}  // namespace

JobNotes JobNotes::of(const job_record_t &job) {
  return notes_in(job.spank_job_env, job.spank_job_env_size, false);
}

JobNotes JobNotes::of(const job_desc_msg_t &submission) {
  return notes_in(submission.spank_job_env, submission.spank_job_env_size, true);
}

void JobNotes::write_to(job_desc_msg_t &submission) const {
  for (const Variable &variable : variables())
    set_spank_variable(submission.spank_job_env, submission.spank_job_env_size, variable.name,
                       this->*variable.note);
}

std::optional<SlotRequest> JobNotes::slot_request() const {
  if (!remote) return std::nullopt;
  const Result<SlotRequest> request = parse_slot_request(*remote);
  return request ? std::optional(*request) : std::nullopt;
}

JobNotes::Note note_of(const job_record_t &job, JobNotes::Note JobNotes::*note) {
  return spank_variable(job.spank_job_env, job.spank_job_env_size, name_of(note));
}

void set_note(job_record_t &job, JobNotes::Note JobNotes::*note, const JobNotes::Note &value) {
  set_spank_variable(job.spank_job_env, job.spank_job_env_size, name_of(note), value);
}

std::optional<std::string> spank_variable(char **environment, std::uint32_t size,
                                          const std::string &name) {
  const std::string prefix = name + "=";
  for (const char *entry : std::span(environment, environment != nullptr ? size : 0)) {
    const std::string_view text = entry != nullptr ? entry : "";
    if (text.starts_with(prefix)) return std::string(text.substr(prefix.size()));
  }
  return std::nullopt;
}

void set_spank_variable(char **&environment, std::uint32_t &size, const std::string &name,
                        const std::optional<std::string> &value) {
  if (!value && !spank_variable(environment, size, name)) return;
  char **changed = allocate<char *>(size + 2);
  std::uint32_t count = 0;
  for (char *entry : std::span(environment, environment != nullptr ? size : 0)) {
    if (text_of(entry).starts_with(name + "=")) {
      xfree(entry);
    } else {
      changed[count++] = entry;
    }
  }
  if (value) assign_string(changed[count++], name + "=" + *value);
  xfree(environment);
  environment = changed;
  size = count;
}

Result<Designs> designs_in(const JobNotes::Note &note) {
  return note ? decode_designs(*note) : Designs{};
}

std::string next_task_of(const job_record_t &job) {
  if (is_set(job.array_task_id)) return std::to_string(job.array_task_id);
  if (job.array_recs == nullptr || job.array_recs->task_id_bitmap == nullptr) return "";
  return std::to_string(bit_ffs(job.array_recs->task_id_bitmap));
}

Result<Designs> next_designs_of(const job_record_t &job, const JobNotes::Note &note) {
  Designs designs = TRY(designs_of_task(TRY(designs_in(note)), next_task_of(job)));
  // This only names the file in the job's record. The node finds its path in the list.
  for (Design &design : designs) {
    if (design.list.empty() || design.pattern.empty()) continue;
    design.path =
        "/" + plain_base_name(for_task(design.pattern, parse_unsigned(design.task).value_or(0)));
  }
  TRY(check_well_formed(designs));
  return designs;
}

void keep_only_own_designs(job_record_t &job) {
  // Slurm copies the tasks that still wait from a record that has these.
  if (!is_set(job.array_task_id) || job.array_recs != nullptr) return;
  for (const auto member : {&JobNotes::designs, &JobNotes::remote_designs}) {
    const JobNotes::Note all = note_of(job, member);
    if (!all) continue;
    if (const auto own = next_designs_of(job, all).and_then(encode_designs))
      set_note(job, member, *own);
  }
}

}  // namespace sfpga::slurm
