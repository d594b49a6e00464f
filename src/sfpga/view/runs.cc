// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/view/runs.h"

#include <unistd.h>

#include "sfpga/output.h"
#include "slurm/api/site_files.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

// Only slurmctld has the record of a run that has not ended.
class Collector {
 public:
  Collector(const Config &config, const TakeRun &take) : config_(config), take_(take) {}

  void take(const slurm::PastRun &run) {
    const auto record =
        find_record(run.ended == 0 ? comment_of_running(run.job, run.user) : run.admin_comment);
    if (!record) {
      if (unreadable_++ == 0)
        first_problem_ = fmt::format("job {}: {}", run.job.id, record.error().message);
      return;
    }
    AccountedRun accounted{run.job, run.ended, run.user, run.account,
                           record->value_or(JobRecord{})};
    add_plain_nodes(run, accounted);
    if (*record || accounted.plain_fpgas > 0) take_(accounted);
  }

  void warn_of_gaps() const {
    if (running_ && !*running_) warn("running jobs are left out: " + running_->error().message);
    if (lacks_others_ && getuid() != 0 && slurm::local_settings().hides_jobs)
      warn(
          "other users' running jobs are left out, unless you are an operator: the site has "
          "PrivateData=jobs");
    if (unreadable_ > 0)
      warn(fmt::format("{} left out, as {}", counted(unreadable_, "job"), first_problem_));
  }

 private:
  using Comments = std::map<std::uint32_t, slurm::JobStatus>;

  // Slurm counts a job's FPGAs over all its nodes, and the record has those that are ours.
  void add_plain_nodes(const slurm::PastRun &run, AccountedRun &accounted) const {
    const std::size_t ours = flattened(accounted.record.nodes, &RecordedNode::units).size();
    if (config_.plain_nodes.empty() || run.fpgas <= ours) return;
    accounted.plain_nodes =
        filtered(slurm::expand_host_list(run.nodes).value_or(Strings{}),
                 [this](const std::string &node) { return config_.is_plain(node); });
    if (!accounted.plain_nodes.empty()) accounted.plain_fpgas = run.fpgas - ours;
  }

  std::string comment_of_running(const JobRun &run, const std::string &user) {
    if (!running_) {
      running_ = slurm::load_jobs().map([](const std::vector<slurm::JobStatus> &jobs) {
        Comments by_id;
        for (const slurm::JobStatus &job : jobs) by_id[job.id] = job;
        return by_id;
      });
    }
    const Result<Comments> &jobs = *running_;
    if (!jobs || !jobs->contains(run.id)) {
      lacks_others_ = lacks_others_ || (jobs && user != slurm::user_name(getuid()));
      return "";
    }
    // slurmdbd may never have heard of an earlier run's end.
    return jobs->at(run.id).started == run.started ? jobs->at(run.id).admin_comment : "";
  }

  const Config &config_;
  const TakeRun &take_;
  std::optional<Result<Comments>> running_;
  bool lacks_others_ = false;  // Another user's running job was not found. It may have no FPGAs.
  std::size_t unreadable_ = 0;
  std::string first_problem_;
};

}  // namespace

Status for_each_fpga_run(const Config &config, const slurm::AccountsQuery &query,
                         const TakeRun &take) {
  Collector collector(config, take);
  slurm::initialise();
  TRY(with_progress("asking slurmdbd", [&] {
    return slurm::for_each_run(query,
                               [&collector](const slurm::PastRun &run) { collector.take(run); });
  }));
  collector.warn_of_gaps();
  return {};
}

}  // namespace sfpga::cli
