// SPDX-License-Identifier: GPL-2.0-or-later
// Questions to slurmdbd.
#include "slurm/api/cluster.h"

#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include <memory>

#include "slurm/compat/public.h"

namespace sfpga::slurm {
namespace {

using List = std::unique_ptr<list_t, decltype(&slurm_list_destroy)>;

// The list points into `texts`. For no texts it is null, which to slurmdbd means all.
List list_of(Strings &texts) {
  List list(texts.empty() ? nullptr : slurm_list_create(nullptr), slurm_list_destroy);
  for (std::string &text : texts) slurm_list_append(list.get(), text.data());
  return list;
}

class Connection {
 public:
  Connection() : handle_(slurmdb_connection_get(nullptr)) {}
  Connection(const Connection &) = delete;
  Connection &operator=(const Connection &) = delete;
  ~Connection() { slurmdb_connection_close(&handle_); }

  void *get() const { return handle_; }

 private:
  void *handle_;
};

Failure no_answer() {
  const char *cause = slurm_strerror(errno);
  return fail("cannot get the jobs from slurmdbd: {}", cause);
}

}  // namespace

Status for_each_run(const AccountsQuery &query, const std::function<void(const PastRun &)> &take) {
  const ClusterSettings local = local_settings();
  if (!local.settings.uses_accounting)
    return fail(
        "this cluster keeps no accounts; that needs "
        "AccountingStorageType=accounting_storage/slurmdbd");
  errno = 0;
  const Connection connection;
  if (connection.get() == nullptr || errno != 0) return no_answer();

  Strings clusters{local.cluster};
  Strings accounts = query.accounts;
  Strings users = transformed(query.users, [](uid_t uid) { return std::to_string(uid); });
  const List cluster_list = list_of(clusters);
  const List account_list = list_of(accounts);
  const List user_list = list_of(users);
  slurmdb_job_cond_t condition{};
  condition.cluster_list = cluster_list.get();
  condition.acct_list = account_list.get();
  condition.userid_list = user_list.get();
  condition.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  condition.flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC;

  // We ask for a week at a time, so that a busy year fits in a reply.
  constexpr std::int64_t slice = std::int64_t{7} * 24 * 3600;
  for (std::int64_t from = query.start; from < query.end; from += slice) {
    const std::int64_t until = std::min(from + slice, query.end);
    condition.usage_start = from;
    condition.usage_end = until;
    const List jobs(slurmdb_jobs_get(connection.get(), &condition), slurm_list_destroy);
    if (!jobs) return no_answer();
    const std::unique_ptr<list_itr_t, decltype(&slurm_list_iterator_destroy)> cursor(
        slurm_list_iterator_create(jobs.get()), slurm_list_iterator_destroy);
    while (const auto *job = static_cast<slurmdb_job_rec_t *>(slurm_list_next(cursor.get()))) {
      const std::int64_t first_seen = std::max<std::int64_t>(job->start, query.start);
      if (job->start == 0 || first_seen < from || first_seen >= until) continue;
      take({{job->jobid, job->start},
            job->end,
            job->user != nullptr ? job->user : user_name(job->uid),
            text_of(job->account),
            text_of(job->admin_comment)});
    }
  }
  return {};
}

Result<std::int64_t> parse_time(const std::string &text) {
  const time_t parsed = text.empty() ? 0 : slurm_parse_time(text.c_str(), 1);
  if (parsed > 0) return parsed;
  return fail("{} is not a time; write it as 2026-01-31, 2026-01-31T08:00 or now-7days",
              quote(text));
}

}  // namespace sfpga::slurm
