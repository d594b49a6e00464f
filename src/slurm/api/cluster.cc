// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/cluster.h"

#include <pwd.h>

#include <cstdio>
#include <cstdlib>

#include "slurm/api/reply.h"

namespace sfpga::slurm {
namespace {

JobPhase phase_of(std::uint32_t state) {
  if ((state & JOB_COMPLETING) != 0) return JobPhase::releasing;
  const std::uint32_t base = state & JOB_STATE_BASE;
  if (base == JOB_PENDING) return JobPhase::pending;
  return base == JOB_RUNNING || base == JOB_SUSPENDED ? JobPhase::holding : JobPhase::finished;
}

JobRequest request_of(const job_info_t &job) {
  const auto reason = static_cast<job_state_reason>(job.state_reason);
  return {
      text_of(job.req_nodes),
      text_of(job.exc_nodes),
      text_of(job.features),
      std::max(job.num_nodes, 1U),
      job.state_desc != nullptr ? job.state_desc : text_of(slurm_job_state_reason_string(reason)),
      contains(std::array{WAIT_NO_REASON, WAIT_RESOURCES, WAIT_PRIORITY, WAIT_LICENSES,
                          WAIT_NODE_NOT_AVAIL},
               reason),
      job.num_tasks != NO_VAL ? std::max(job.num_tasks, 1U) : 1U,
      text_of(job.resv_name),
      std::int64_t{job.time_limit} * 60};
}

JobStatus status_of(const job_info_t &job) {
  JobStatus status;
  status.id = id_of(job);
  status.user = text_of(job.user_name);
  if (status.user.empty()) status.user = user_name(job.user_id);
  status.phase = phase_of(job.job_state);
  status.partitions = split(text_of(job.partition));
  status.started = job.start_time;
  if (status.phase == JobPhase::releasing || status.phase == JobPhase::finished)
    status.ended = job.end_time;
  status.gres = text_of(job.tres_per_node);
  status.tres_per_task = text_of(job.tres_per_task);
  status.licenses = text_of(job.licenses);
  status.admin_comment = text_of(job.admin_comment);
  status.leader = job.het_job_id;
  if (status.leader != 0) status.component = job.het_job_offset;
  status.array_tasks =
      job.array_task_id != NO_VAL ? std::to_string(job.array_task_id) : text_of(job.array_task_str);
  if (status.phase == JobPhase::pending) status.asked = request_of(job);
  return status;
}

NodeStatus status_of(const node_info_t &node) {
  constexpr std::uint32_t taken_out = NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_INVALID_REG;
  constexpr std::uint32_t out_of_service = taken_out | NODE_STATE_NO_RESPOND;
  const std::uint32_t base = node.node_state & NODE_STATE_BASE;
  NodeStatus status;
  status.gres = text_of(node.gres);
  status.gres_used = text_of(node.gres_used);
  // A node that is powered down takes jobs, since Slurm powers it up for one.
  status.takes_jobs = base != NODE_STATE_DOWN && base != NODE_STATE_UNKNOWN &&
                      base != NODE_STATE_FUTURE && (node.node_state & out_of_service) == 0;
  status.is_up = is_up(node.node_state);
  status.is_drained = (node.node_state & NODE_STATE_DRAIN) != 0;
  status.is_completing = (node.node_state & NODE_STATE_COMPLETING) != 0;
  status.is_dynamic = (node.node_state & NODE_STATE_DYNAMIC_NORM) != 0;
  // Without slurmdbd, Slurm leaves the reason on a node that has been resumed.
  if (base == NODE_STATE_DOWN || (node.node_state & taken_out) != 0) {
    status.reason = text_of(node.reason);
    status.reason_time = node.reason_time;
  }
  status.features = split(text_of(node.features));
  status.extra = parse_extra(text_of(node.extra)).value_or(std::nullopt).value_or(NodeExtra{});
  return status;
}

// The public library gives cgroup.conf only as text, a "Key = value" on each line.
CgroupSettings cgroup_settings_of(const slurm_conf_t &conf) {
  char *text = nullptr;
  std::size_t size = 0;
  FILE *stream = open_memstream(&text, &size);
  if (stream == nullptr) throw std::bad_alloc();
  slurm_print_key_pairs(stream, conf.cgroup_conf, const_cast<char *>("\n"));
  std::fclose(stream);
  std::string lines = to_lower(text_of(text));
  std::free(text);
  std::erase(lines, ' ');
  const Strings pairs = split(lines, "\n");
  return {contains(pairs, "constraindevices=yes"), contains(pairs, "cgroupplugin=disabled")};
}

ClusterSettings cluster_settings_of(const slurm_conf_t &conf) {
  ClusterSettings cluster;
  cluster.settings = settings_of(conf);
  cluster.plugin_dirs = text_of(conf.plugindir);
  cluster.slurm_conf = text_of(conf.slurm_conf);
  cluster.plugstack_file = text_of(conf.plugstack);
  cluster.hides_jobs = (conf.private_data & PRIVATE_DATA_JOBS) != 0;
  cluster.cluster = text_of(conf.cluster_name);
  cluster.version = text_of(conf.version);
  return cluster;
}

NodeStatuses statuses_in(const node_info_msg_t &reply) {
  NodeStatuses nodes;
  for (const node_info_t &node : std::span(reply.node_array, reply.record_count)) {
    if (node.name != nullptr) nodes[node.name] = status_of(node);
  }
  return nodes;
}

JobStatuses statuses_in(const job_info_msg_t &reply) {
  JobStatuses jobs;
  for (const job_info_t &job : std::span(reply.job_array, reply.record_count)) {
    const bool asks_for_more =
        job.tres_per_node != nullptr || job.tres_per_task != nullptr || job.licenses != nullptr;
    if (job.admin_comment != nullptr ||
        (asks_for_more && phase_of(job.job_state) == JobPhase::pending))
      jobs.push_back(status_of(job));
  }
  return jobs;
}

template <typename T, typename Message>
Status refresh(Known<T> &known, std::string_view what, void (*release)(Message *),
               int (*load)(time_t, Message **, std::uint16_t), std::uint16_t flags) {
  initialise();
  const auto reply = TRY(ask(what, release, [&](Message **out) {
    const int code = load(known.time, out, flags);
    return code != SLURM_SUCCESS && errno == SLURM_NO_CHANGE_IN_DATA ? SLURM_SUCCESS : code;
  }));
  if (reply) known = {statuses_in(*reply), reply->last_update};
  return {};
}

template <typename T>
Result<T> load_afresh() {
  Known<T> known;
  TRY(slurm::refresh(known));
  return std::move(known.value);
}

}  // namespace

void initialise() { [[maybe_unused]] static const bool is_done = (slurm_init(nullptr), true); }

Status refresh(Known<NodeStatuses> &nodes) {
  return refresh(nodes, "the nodes", slurm_free_node_info_msg, slurm_load_node,
                 SHOW_ALL | SHOW_DETAIL);
}

Status refresh(Known<JobStatuses> &jobs) {
  return refresh(jobs, "the jobs", slurm_free_job_info_msg, slurm_load_jobs, SHOW_ALL | SHOW_LOCAL);
}

NodeStatus::Sensors NodeStatus::sensors_of(const std::string &board) const {
  const auto found = extra.readings.boards.find(board);
  if (!is_up || found == extra.readings.boards.end()) return {};
  const auto whole = [](const std::optional<std::int64_t> &thousandths) {
    return thousandths ? std::optional(static_cast<double>(*thousandths) / 1000) : std::nullopt;
  };
  return {whole(found->second.temperature_mc), whole(found->second.power_mw)};
}

Result<NodeStatuses> load_nodes() { return load_afresh<NodeStatuses>(); }

Result<JobStatuses> load_jobs() { return load_afresh<JobStatuses>(); }

Result<JobStatus> load_job(std::uint32_t id) {
  initialise();
  return read_job(id, SHOW_ALL,
                  [](const job_info_t &job) -> Result<JobStatus> { return status_of(job); });
}

Result<std::vector<JobStatus>> load_job_family(std::uint32_t id) {
  initialise();
  const auto reply = TRY(ask_for_job(id, SHOW_ALL));
  return transformed(std::span(reply->job_array, reply->record_count),
                     [](const job_info_t &job) { return status_of(job); });
}

Result<std::map<std::string, Partition>> load_partitions() {
  initialise();
  const auto reply =
      TRY(ask("the partitions", slurm_free_partition_info_msg, [](partition_info_msg_t **out) {
        return slurm_load_partitions(0, out, SHOW_ALL | SHOW_LOCAL);
      }));
  std::map<std::string, Partition> partitions;
  for (const partition_info_t &partition : std::span(reply->partition_array, reply->record_count)) {
    partitions[text_of(partition.name)] = {text_of(partition.nodes),
                                           (partition.state_up & PARTITION_SCHED) != 0};
  }
  return partitions;
}

Result<std::vector<Reservation>> load_reservations() {
  initialise();
  const auto reply =
      TRY(ask("the reservations", slurm_free_reservation_info_msg,
              [](reserve_info_msg_t **out) { return slurm_load_reservations(0, out); }));
  const auto convert = [](const reserve_info_t &one) {
    return Reservation{.name = text_of(one.name),
                       .nodes = text_of(one.node_list),
                       .from = one.start_time,
                       .until = one.end_time,
                       .has_whole_nodes = one.core_spec_cnt == 0,
                       .confines = (one.flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES)) == 0,
                       .attracts = (one.flags & RESERVE_FLAG_MAGNETIC) != 0};
  };
  return transformed(std::span(reply->reservation_array, reply->record_count), convert);
}

Result<std::map<std::string, std::size_t>> load_free_licenses() {
  initialise();
  const auto reply =
      TRY(ask("the licences", slurm_free_license_info_msg,
              [](license_info_msg_t **out) { return slurm_load_licenses(0, out, SHOW_ALL); }));
  std::map<std::string, std::size_t> counts;
  for (const slurm_license_info_t &license : std::span(reply->lic_array, reply->num_lic)) {
    const std::size_t taken = std::size_t{license.in_use} + license.reserved + license.last_deficit;
    counts[text_of(license.name)] = license.total - std::min<std::size_t>(license.total, taken);
  }
  return counts;
}

Result<ClusterSettings> load_settings() {
  initialise();
  const auto reply = TRY(ask("the configuration", free_configuration,
                             [](slurm_conf_t **out) { return slurm_load_ctl_conf(0, out); }));
  ClusterSettings running = cluster_settings_of(*reply);
  running.cgroup = cgroup_settings_of(*reply);
  return running;
}

ClusterSettings local_settings() {
  initialise();
  return cluster_settings_of(slurm_conf);
}

std::string user_name(uid_t uid) {
  const passwd *account = getpwuid(uid);
  return account != nullptr ? account->pw_name : std::to_string(uid);
}

Result<uid_t> uid_of(const std::string &user) {
  if (const passwd *account = getpwnam(user.c_str())) return account->pw_uid;
  const auto number = parse_unsigned(user);
  if (!number || *number >= UINT32_MAX) return fail("there is no user {}", quote(user));
  return static_cast<uid_t>(*number);
}

}  // namespace sfpga::slurm
