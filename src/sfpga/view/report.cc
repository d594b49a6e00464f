// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga report: what jobs have used, from slurmdbd.
#include <pwd.h>

#include <cmath>

#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "sfpga/view/usage.h"
#include "slurm/api/cluster.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

Result<uid_t> uid_of(const std::string &user) {
  if (const passwd *account = getpwnam(user.c_str())) return account->pw_uid;
  const auto number = parse_unsigned(user);
  if (!number || *number >= UINT32_MAX) return fail("--user: there is no user {}", quote(user));
  return static_cast<uid_t>(*number);
}

Result<slurm::AccountsQuery> query_of(const ReportChoice &choice) {
  slurm::AccountsQuery query;
  // The period includes this very second, in which a job may have started.
  query.end = time(nullptr) + 1;
  if (!choice.end.empty())
    query.end = std::min(query.end, TRY(within("--end", slurm::parse_time(choice.end))));
  constexpr std::int64_t usual_length = std::int64_t{30} * 24 * 3600;
  query.start = choice.start.empty() ? query.end - usual_length
                                     : TRY(within("--start", slurm::parse_time(choice.start)));
  if (query.start >= query.end)
    return fail("the period from {} until {} is empty; give an earlier --start",
                time_text(query.start), time_text(query.end));
  for (const std::string &user : choice.users) query.users.push_back(TRY(uid_of(user)));
  for (const std::string &account : choice.accounts) query.accounts.push_back(to_lower(account));
  return query;
}

// Reads the runs into a table. Only slurmctld has the record of one that has not ended.
class Collector {
 public:
  explicit Collector(UsageTable &table) : table_(table) {}

  void take(const slurm::PastRun &run) {
    const auto record =
        find_record(run.ended == 0 ? comment_of_running(run.job, run.user) : run.admin_comment);
    if (!record) {
      if (unreadable_++ == 0)
        first_problem_ = fmt::format("job {}: {}", run.job.id, record.error().message);
    } else if (const std::optional<JobRecord> &found = *record) {
      table_.add({run.job, run.ended, run.user, run.account, *found});
    }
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

  UsageTable &table_;
  std::optional<Result<Comments>> running_;
  bool lacks_others_ = false;  // Another user's running job was not found. It may have no FPGAs.
  std::size_t unreadable_ = 0;
  std::string first_problem_;
};

double rounded(double value, double steps) { return std::round(value * steps) / steps; }

Json figures_of(const Usage &usage) {
  return {{"jobs", usage.jobs},
          {"board_hours", rounded(usage.board_hours, 1e6)},
          {"region_hours", rounded(usage.region_hours, 1e6)},
          {"loads", std::llround(usage.loads)},
          {"skipped_loads", std::llround(usage.skipped_loads)},
          {"load_seconds", rounded(usage.load_seconds, 1e3)}};
}

void print_usage_as_json(const UsageTable &table, const Strings &by,
                         const slurm::AccountsQuery &query) {
  Json rows = Json::array();
  for (const auto &[names, usage] : table.rows()) {
    Json row;
    for (std::size_t i = 0; i < by.size(); ++i) row[by[i]] = text_or_null(names[i]);
    row.update(figures_of(usage));
    rows.push_back(row);
  }
  print_json({{"start", query.start},
              {"end", query.end},
              {"by", by},
              {"rows", rows},
              {"total", figures_of(table.total())}});
}

Strings line_of(Strings names, const Usage &usage, int decimals) {
  for (const Json &figure : figures_of(usage)) {
    names.push_back(figure.is_number_float()
                        ? fmt::format("{:.{}f}", figure.get<double>(), decimals)
                        : figure.dump());
  }
  return names;
}

std::vector<Strings> lines_of(const UsageTable &table, const Strings &by, int decimals) {
  std::vector<Strings> lines{by};
  const Json figures = figures_of({});
  for (const auto &figure : figures.items()) lines[0].push_back(figure.key());
  for (const auto &[names, usage] : table.rows()) lines.push_back(line_of(names, usage, decimals));
  return lines;
}

void print_usage_as_table(const UsageTable &table, const Strings &by,
                          const slurm::AccountsQuery &query) {
  std::vector<Strings> lines = lines_of(table, by, 2);
  for (std::string &heading : lines[0]) heading = to_upper(heading);
  Strings label(by.size(), " ");
  label[0] = "total";
  lines.push_back(line_of(label, table.total(), 2));
  fmt::print("From {} until {}\n", time_text(query.start), time_text(query.end));
  print_table(lines);
}

}  // namespace

Result<int> report(const Options &options, const ReportChoice &choice) {
  const std::map<std::string, Grouping> groupings{
      {"user", Grouping::user}, {"account", Grouping::account}, {"design", Grouping::design}};
  const Strings names = distinct(choice.by);
  const auto by = transformed(names, [&](const std::string &name) { return groupings.at(name); });
  const Config config = TRY(slurm::load_config(options.config_file));
  const slurm::AccountsQuery query = TRY(query_of(choice));
  UsageTable table(config, by, query.start, query.end);
  Collector collector(table);
  slurm::initialise();
  TRY(with_progress("asking slurmdbd", [&] {
    return slurm::for_each_run(query,
                               [&collector](const slurm::PastRun &run) { collector.take(run); });
  }));
  collector.warn_of_gaps();
  if (choice.csv) {
    print_csv(lines_of(table, names, 6));
  } else {
    (options.json ? print_usage_as_json : print_usage_as_table)(table, names, query);
  }
  return 0;
}

}  // namespace sfpga::cli
