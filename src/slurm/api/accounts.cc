// SPDX-License-Identifier: GPL-2.0-or-later
// Questions to slurmdbd.
#include "slurm/api/cluster.h"
#include "slurm_text/gres_text.h"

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

Failure no_answer(std::string_view what) {
  const char *cause = slurm_strerror(errno);
  return fail("cannot get the {} from slurmdbd: {}", what, cause);
}

// Takes over the list that slurmdbd has sent.
template <typename Item, typename Take>
Status for_each_in(list_t *reply, std::string_view what, Take take) {
  const List items(reply, slurm_list_destroy);
  if (!items) return no_answer(what);
  const std::unique_ptr<list_itr_t, decltype(&slurm_list_iterator_destroy)> cursor(
      slurm_list_iterator_create(items.get()), slurm_list_iterator_destroy);
  while (const auto *item = static_cast<Item *>(slurm_list_next(cursor.get()))) take(*item);
  return {};
}

// Gives how the count of FPGAs begins in a job's list of TRES, or "" if Slurm keeps none.
Result<std::string> fpga_tres_prefix(const Connection &connection) {
  std::string prefix;
  slurmdb_tres_cond_t condition{};
  condition.count = NO_VAL;
  TRY(for_each_in<slurmdb_tres_rec_t>(
      slurmdb_tres_get(connection.get(), &condition), "TRES", [&prefix](const auto &tres) {
        if (text_of(tres.type) == "gres" && text_of(tres.name) == gres_name)
          prefix = fmt::format("{}=", tres.id);
      }));
  return prefix;
}

PastRun run_of(const slurmdb_job_rec_t &job, const std::string &fpga_prefix) {
  PastRun run{{job.jobid, job.start},
              job.end,
              job.user != nullptr ? job.user : user_name(job.uid),
              text_of(job.account),
              text_of(job.admin_comment),
              text_of(job.nodes)};
  for (const std::string &item : split(text_of(job.tres_alloc_str))) {
    if (!fpga_prefix.empty() && item.starts_with(fpga_prefix))
      run.fpgas = parse_unsigned(item.substr(fpga_prefix.size())).value_or(0);
  }
  return run;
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
  if (connection.get() == nullptr || errno != 0) return no_answer("jobs");
  const std::string fpga_prefix = TRY(fpga_tres_prefix(connection));
  std::string node = query.node;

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
  condition.used_nodes = node.empty() ? nullptr : node.data();
  condition.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  condition.flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC;

  // We ask for a week at a time, so that a busy year fits in a reply.
  constexpr std::int64_t slice = std::int64_t{7} * 24 * 3600;
  for (std::int64_t from = query.start; from < query.end; from += slice) {
    const std::int64_t until = std::min(from + slice, query.end);
    condition.usage_start = from;
    condition.usage_end = until;
    TRY(for_each_in<slurmdb_job_rec_t>(
        slurmdb_jobs_get(connection.get(), &condition), "jobs", [&](const auto &job) {
          const std::int64_t first_seen = std::max<std::int64_t>(job.start, query.start);
          if (job.start != 0 && first_seen >= from && first_seen < until)
            take(run_of(job, fpga_prefix));
        }));
  }
  return {};
}

Result<std::vector<NodeOutage>> load_node_outages(const AccountsQuery &query) {
  Strings clusters{local_settings().cluster};
  const List cluster_list = list_of(clusters);
  const Connection connection;
  if (connection.get() == nullptr) return no_answer("events");
  slurmdb_event_cond_t condition{};
  condition.cluster_list = cluster_list.get();
  condition.event_type = SLURMDB_EVENT_NODE;
  condition.period_start = query.start;
  condition.period_end = query.end;
  std::vector<NodeOutage> outages;
  TRY(for_each_in<slurmdb_event_rec_t>(
      slurmdb_events_get(connection.get(), &condition), "events", [&outages](const auto &event) {
        outages.push_back({text_of(event.node_name), event.period_start, event.period_end});
      }));
  return outages;
}

Result<std::int64_t> parse_time(const std::string &text) {
  const time_t parsed = text.empty() ? 0 : slurm_parse_time(text.c_str(), 1);
  if (parsed > 0) return parsed;
  return fail("{} is not a time; write it as 2026-01-31, 2026-01-31T08:00 or now-7days",
              quote(text));
}

}  // namespace sfpga::slurm
