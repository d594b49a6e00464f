// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/job_constraints.h"

#include <span>

#include "slurm/slurmctld/gres/node_gres.h"

namespace sfpga::slurm {
namespace {

// Gives the nodes' indexes. Slurm later refuses a list that it cannot read, and says why.
std::set<int> nodes_in(std::string list) {
  if (list.empty()) return {};
  bitstr_t *bitmap = nullptr;
  node_name2bitmap(list.data(), true, &bitmap, nullptr);
  const Bits bits = bits_of(bitmap);
  FREE_NULL_BITMAP(bitmap);
  return {bits.begin(), bits.end()};
}

// Gives the partition that Slurm is about to choose for the job.
std::string partition_of(const job_desc_msg_t &desc) {
  if (!text_of(desc.partition).empty()) return desc.partition;
  const slurmctld_resv_t *reservation =
      text_of(desc.reservation).empty() ? nullptr : find_resv_name(desc.reservation);
  const part_record_t *partition = reservation != nullptr && reservation->part_ptr != nullptr
                                       ? reservation->part_ptr
                                       : default_part_loc;
  return partition != nullptr ? text_of(partition->name) : "";
}

std::string default_account(uid_t uid) {
  slurmdb_user_rec_t user{};
  user.uid = uid;
  const int code = assoc_mgr_fill_in_user(acct_db_conn, &user, accounting_enforce, nullptr, false);
  return code == SLURM_SUCCESS ? text_of(user.default_acct) : "";
}

// With use_client_ids slurmctld need not have a name service.
bool names_group(const identity_t &identity, const std::string &wanted) {
  return std::ranges::any_of(std::span(identity.gr_names, static_cast<std::size_t>(identity.ngids)),
                             [&wanted](const char *name) { return text_of(name) == wanted; });
}

// Looks in the group cache that Slurm fills for its own launches.
bool has_group(uid_t uid, gid_t primary, gid_t wanted) {
  gid_t *groups = nullptr;
  const int count = group_cache_lookup(uid, primary, nullptr, &groups);
  const bool found = contains(std::span(groups, static_cast<std::size_t>(count)), wanted);
  xfree(groups);
  return found || primary == wanted;
}

// Gives null unless the job is kept to the nodes of its reservation.
bitstr_t *reserved_nodes(std::string name) {
  const slurmctld_resv_t *reservation = name.empty() ? nullptr : find_resv_name(name.data());
  if (reservation == nullptr ||
      (reservation->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES)) != 0)
    return nullptr;
  return reservation->node_bitmap;
}

// Gives null without a pool, and for a pool that fpga.yaml no longer has, whose jobs are held.
const std::set<std::string> *reach_of(const Config &config, const std::string &pool) {
  const auto found = config.pools.find(pool);
  return found != config.pools.end() ? &found->second.nodes : nullptr;
}

TypeCounts types_of(const node_record_t &node) {
  const auto gres = NodeGres::of(node);
  return gres ? gres->types() : TypeCounts{};
}

}  // namespace

JobConstraints JobConstraints::of_submission(const job_desc_msg_t &desc) {
  JobConstraints constraints;
  constraints.uid = desc.user_id;
  constraints.gid = desc.group_id;
  constraints.identity = static_cast<const identity_t *>(desc.id);
  constraints.node_count = std::max<std::size_t>(1, nodes_in(text_of(desc.req_nodes)).size());
  constraints.apply(desc);
  constraints.partitions = split(partition_of(desc));
  constraints.pool = JobNotes::of(desc).slot_request().value_or(SlotRequest{}).pool;
  return constraints;
}

JobConstraints JobConstraints::of_job(const job_record_t &job) {
  JobConstraints constraints;
  constraints.uid = job.user_id;
  constraints.gid = job.group_id;
  constraints.identity = job.id;
  constraints.partitions = split(text_of(job.partition));
  constraints.account = text_of(job.account);
  constraints.reservation = text_of(job.resv_name);
  constraints.kills_on_node_failure = job.kill_on_node_fail != 0;
  constraints.pool = slot_request_of(job).value_or(SlotRequest{}).pool;
  if (job.details == nullptr) return constraints;
  constraints.constraint = text_of(job.details->features);
  constraints.required_nodes = text_of(job.details->req_nodes);
  constraints.excluded_nodes = text_of(job.details->exc_nodes);
  constraints.node_count = std::max<std::size_t>(1, job.details->min_nodes);
  if (is_set(job.details->min_cpus)) constraints.cpus = job.details->min_cpus;
  return constraints;
}

bool JobConstraints::apply(const job_desc_msg_t &update) {
  bool is_touched = update.partition != nullptr;
  if (update.partition != nullptr) partitions = split(update.partition);
  const std::initializer_list<std::pair<std::string *, const char *>> texts = {
      {&account, update.account},
      {&reservation, update.reservation},
      {&constraint, update.features},
      {&required_nodes, update.req_nodes},
      {&excluded_nodes, update.exc_nodes}};
  for (const auto &[field, value] : texts) {
    if (value != nullptr) *field = value;
    is_touched = is_touched || value != nullptr;
  }
  if (is_set(update.min_cpus)) cpus = update.min_cpus;
  if (is_set(update.min_nodes)) node_count = std::max<std::size_t>(1, update.min_nodes);
  if (update.kill_on_node_fail != NO_VAL16) kills_on_node_failure = update.kill_on_node_fail != 0;
  return is_touched || is_set(update.min_nodes) || !kills_on_node_failure;
}

Hosts JobConstraints::hosts(const Config &config, bool and_all_others) const {
  std::vector<bitstr_t *> open_to_it;
  for (std::string name : partitions) {
    const part_record_t *partition = find_part_record(name.data());
    if (partition != nullptr && partition->node_bitmap != nullptr)
      open_to_it.push_back(partition->node_bitmap);
  }
  const std::set<int> listed = nodes_in(required_nodes);
  const std::set<int> excluded = nodes_in(excluded_nodes);
  bitstr_t *const reserved = reserved_nodes(reservation);
  const std::set<std::string> *reach = reach_of(config, pool);
  Hosts hosts;
  for (int index = 0; const node_record_t *node = next_node(&index); ++index) {
    Host host{node->name, config.layout_of(node->name), {}};
    host.cpus = node->cpus_efctv;
    // Of a longer list, Slurm takes as many as the job needs.
    host.is_required = listed.size() <= node_count && listed.contains(index);
    if (config.is_plain(host.name)) host.plain_types = types_of(*node);
    const bool reaches = reach != nullptr && reach->contains(host.name);
    if (host.layout == nullptr && host.plain_types.empty() && !host.is_required && !reaches &&
        !and_all_others)
      continue;
    const auto has_node = [index](bitstr_t *nodes) {
      return index < bit_size(nodes) && bit_test(nodes, index) != 0;
    };
    host.is_allowed = std::ranges::any_of(open_to_it, has_node) && !excluded.contains(index) &&
                      (reach == nullptr || reaches) &&
                      (reserved == nullptr || has_node(reserved)) &&
                      (listed.size() < node_count || listed.contains(index)) &&
                      may_satisfy(constraint, split(text_of(node->features)));
    hosts.push_back(std::move(host));
  }
  return hosts;
}

std::size_t JobConstraints::nodes_needed(const Hosts &hosts) const {
  std::size_t largest = 0;
  for (const Host &host : hosts) largest = std::max(largest, host.is_allowed ? host.cpus : 0);
  return largest == 0 ? node_count : std::max(node_count, (cpus + largest - 1) / largest);
}

Result<unsigned> JobConstraints::ports_for(const Config &config, const Requests &requests,
                                           const std::string &spec) const {
  return spec.empty() ? 0 : ports_for_links(config, requests, spec, nodes_needed(hosts(config)));
}

bool JobConstraints::may_bring_designs(const ControllerConfig &config) const {
  const Audience &audience = config.user_designs_on_regions;
  Applicant applicant{partitions, "", [&](const std::string &name) {
                        if (identity != nullptr && identity->gr_names != nullptr)
                          return names_group(*identity, name);
                        const auto group = config.group_ids.find(name);
                        return group != config.group_ids.end() &&
                               has_group(uid, gid, group->second);
                      }};
  // Unless Slurm enforces associations, anyone can name any account.
  if (!audience.accounts.empty() && (accounting_enforce & ACCOUNTING_ENFORCE_ASSOCS) != 0)
    applicant.account = account.empty() ? default_account(uid) : account;
  return audience.admits(applicant);
}

std::vector<TypeCounts> plain_types(const Config &config) {
  std::vector<TypeCounts> nodes;
  for (const std::string &name : config.plain_nodes) {
    if (const node_record_t *node = node_named(name)) nodes.push_back(types_of(*node));
  }
  return nodes;
}

}  // namespace sfpga::slurm
