// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/job_state.h"

#include "records/json.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Content, part, design, loads, read_back)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HeldUnit, name, contents, is_watched, when_given,
                                                last_seen, self_loaded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobState, job, uid, units, stagings, is_ready,
                                                on_record, may_bring_designs, channel, extern_step,
                                                cgroup, network, spec_on_record, rewiring, later,
                                                later_on_record, being_loaded)

constexpr unsigned job_state_version = 1;

RecordedDesign HeldUnit::design(Part part) const {
  RecordedDesign found;
  Strings labels;
  for (const Content &content : contents) {
    if (!parts_overlap(content.part, part)) continue;
    if (part != whole_board) labels.clear();  // A region's own design replaces its board's.
    found = content.design;
    if (!contains(labels, found.label())) labels.push_back(found.label());
  }
  return labels.size() > 1 ? RecordedDesign{join(labels, "+"), "", ""} : found;
}

Strings HeldUnit::bitstreams(Part part) const {
  Strings paths;
  for (const Content &content : contents) {
    for (const Load &load : content.loads) {
      if (parts_overlap(load.part, part)) paths.push_back(load.image.path);
    }
  }
  return paths;
}

std::vector<RecordedDesign> JobState::designs() const {
  return transformed(units, [](const HeldUnit &unit) {
    return unit.self_loaded.empty() ? unit.design() : RecordedDesign::self_loaded(unit.self_loaded);
  });
}

Result<JobState> read_job_state(const Path &agent_dir, std::uint32_t job_id) {
  const Path file = job_state_file(agent_dir, job_id);
  return decode_document<JobState>(file.native(), job_state_version, TRY(read_file(file)));
}

Status write_job_state(const Path &agent_dir, const JobState &state) {
  TRY(make_directories(job_states_dir(agent_dir), 0700));
  return replace_file(job_state_file(agent_dir, state.job.id),
                      encode_document(job_state_version, state), 0600, Durability::until_reboot);
}

}  // namespace sfpga
