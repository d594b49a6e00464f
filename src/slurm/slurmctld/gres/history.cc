// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/gres/history.h"

#include "slurm/slurmctld/jobs/allocations.h"

namespace sfpga::slurm {
namespace {

bool has_core_on(const job_record_t &job, std::size_t offset, unsigned socket) {
  const auto node = static_cast<std::uint32_t>(offset);
  std::uint16_t sockets = 0;
  std::uint16_t cores = 0;
  if (job.job_resrcs == nullptr || job.job_resrcs->core_bitmap == nullptr ||
      get_job_resources_cnt(job.job_resrcs, node, &sockets, &cores) != SLURM_SUCCESS)
    return false;
  for (std::uint16_t core = 0; socket < sockets && core < cores; ++core) {
    const int bit =
        get_job_resources_offset(job.job_resrcs, node, static_cast<std::uint16_t>(socket), core);
    if (bit >= 0 && bit_test(job.job_resrcs->core_bitmap, bit) != 0) return true;
  }
  return false;
}

}  // namespace

void History::rebuild(const Config &config, const job_record_t *starting) {
  nodes_.clear();
  shells_.clear();
  clock_ = {};
  const std::vector<job_record_t *> jobs = items_of<job_record_t>(job_list);
  auto ended = filtered(jobs, [](const job_record_t *job) { return IS_JOB_FINISHED(job); });
  std::ranges::sort(ended, {},
                    [](const job_record_t *job) { return std::pair(job->end_time, job->job_id); });
  for (const job_record_t *job : ended) note_end(config, *job, job->end_time);
  for (const job_record_t *job : jobs) {
    if (job != starting && !IS_JOB_FINISHED(job) && allocation_of(*job) != nullptr)
      note_start(config, *allocation_of(*job));
  }
}

void History::note_start(const Config &config, const Allocation &allocation) {
  for (const auto &[node, units] : allocation.units) {
    if (const Layout *layout = config.layout_of(node)) of(node).note_start(*layout, units);
  }
  for (const auto &[node, shells] : allocation.shells) shells_[node].note_start(shells);
}

void History::note_end(const Config &config, const job_record_t &job, time_t when) {
  const auto record = record_in(job);
  if (!record) return;
  for (const RecordedNode &node : record->nodes) {
    const Layout *layout = config.layout_of(node.name);
    if (layout == nullptr) continue;
    of(node.name).note_end(*layout, *record, node, job.user_id, when);
    if (layout->has_shell_choices()) shells_[node.name].note_end(*layout, node.units, when);
  }
}

const ShellHistory &History::shells_of(const std::string &node) const {
  const auto found = shells_.find(node);
  return found != shells_.end() ? found->second : no_shells_;
}

std::vector<UnitScore> History::scores(const Layout &layout, const std::string &node,
                                       const Designs &designs, uid_t uid) const {
  const auto known = nodes_.find(node);
  return known != nodes_.end() ? known->second.scores(layout, designs, uid, time(nullptr))
                               : std::vector<UnitScore>(layout.offers().size());
}

std::vector<UnitScore> History::scores(const Layout &layout, const job_record_t &job,
                                       const std::string &node, std::size_t offset,
                                       const Designs &designs) const {
  std::vector<UnitScore> scores = History::scores(layout, node, designs, job.user_id);
  for (std::size_t bit = 0; bit < scores.size(); ++bit) {
    const auto &socket = layout.boards()[layout.board_of(bit)].socket;
    scores[bit].is_far = socket && !has_core_on(job, offset, *socket);
  }
  return scores;
}

}  // namespace sfpga::slurm
