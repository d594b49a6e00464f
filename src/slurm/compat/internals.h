// SPDX-License-Identifier: GPL-2.0-or-later
// What we do with Slurm's internals, in each of its series. Include this after every other header:
// it brings macros with everyday names.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sched/request.h"
#include "slurm/api/site_files.h"
#include "slurm/compat/public.h"

#include "slurm/compat/headers.h"

namespace sfpga::slurm {

inline bool is_set(std::uint32_t value) { return value != NO_VAL && value != INFINITE; }

// Takes over a string that Slurm allocated.
inline std::string take_string(char *text) {
  const std::unique_ptr<char, void (*)(void *)> owner(text, xfree_ptr);
  return text_of(text);
}

inline void assign_string(char *&field, const std::string &value) {
  xfree(field);
  field = xstrdup(value.c_str());
}

// Copies a list's pointers. Walking the copy holds no lock of the list, and no callback of ours is
// called from C.
template <typename T>
std::vector<T *> items_of(list_t *list) {
  std::vector<T *> items;
  if (list == nullptr) return items;
  const std::unique_ptr<list_itr_t, void (*)(list_itr_t *)> iterator(list_iterator_create(list),
                                                                     list_iterator_destroy);
  while (void *item = list_next(iterator.get())) items.push_back(static_cast<T *>(item));
  return items;
}

// Without GRES_CONF_EXPLICIT, --exclusive would ask for every board and every region at once.
inline constexpr std::uint32_t gres_flags =
    GRES_CONF_HAS_FILE | GRES_CONF_HAS_TYPE | GRES_CONF_EXPLICIT;

inline std::uint32_t gres_id(std::string name) { return gres_build_id(name.data()); }

inline node_record_t *node_named(std::string name) { return find_node_record2(name.data()); }

// Nothing is left of a job on a node that is off, and a cloud node may never be back to say so.
inline bool is_off(const std::string &name) {
  const node_record_t *node = node_named(name);
  return node == nullptr || IS_NODE_POWERED_DOWN(node);
}

inline Bits bits_of(bitstr_t *bitmap) {
  Bits bits;
  for (bitoff_t bit = 0; bitmap != nullptr && bit < bit_size(bitmap); ++bit) {
    if (bit_test(bitmap, bit) != 0) bits.push_back(static_cast<std::size_t>(bit));
  }
  return bits;
}

// Bits beyond `size` are dropped.
inline void assign_bitmap(bitstr_t *&bitmap, std::size_t size, const Bits &bits) {
  FREE_NULL_BITMAP(bitmap);
  bitmap = bit_alloc(static_cast<bitoff_t>(size));
  for (const std::size_t bit : bits) {
    if (bit < size) bit_set(bitmap, static_cast<bitoff_t>(bit));
  }
}

// `change` runs under the list's lock, since slurmdbd can remove a licence under none of
// slurmctld's. The caller holds slurmctld's job write lock.
template <typename Change>
void change_license(const std::string &name, Change change) {
  auto wanted = std::tie(name, change);
  const auto apply = [](void *item, void *argument) noexcept {
    auto &license = *static_cast<licenses_t *>(item);
    const auto &[wanted_name, wanted_change] = *static_cast<decltype(wanted) *>(argument);
    if (xstrcmp(license.name, wanted_name.c_str()) == 0) wanted_change(license);
    return 0;
  };
  if (cluster_license_list != nullptr) list_for_each(cluster_license_list, apply, &wanted);
}

// Gives the count that Slurm had, or `used` if it lacks the licence.
inline std::uint32_t set_licenses_used(const std::string &name, std::uint32_t used) {
  change_license(name, [&used](licenses_t &license) { std::swap(license.used, used); });
  return used;
}

// Lets jobs have at most `usable` of a licence between them, and tells whether that is more than
// before. Slurm has the field for licences that are used outside the cluster, and sets it only for
// those of slurmdbd.
inline bool limit_license(const std::string &name, std::size_t usable) {
  bool is_more = false;
  change_license(name, [&](licenses_t &license) {
    const auto deficit =
        static_cast<std::uint32_t>(license.total - std::min<std::size_t>(license.total, usable));
    is_more = std::exchange(license.last_deficit, deficit) > deficit;
  });
  return is_more;
}

// 25.05, and 25.11 until .7, forget at a requeue which licences a pending job needs, and would
// start it without them. The caller holds the job write lock.
inline void restore_licenses([[maybe_unused]] job_record_t &job) {
#if SLURM_SERIES_FROM(25, 5) && !SLURM_SERIES_FROM(26, 5)
  if (job.license_list != nullptr || job.licenses == nullptr) return;
  bool is_valid = false;
  job.license_list = license_validate(job.licenses, false, false, false, nullptr, &is_valid);
#if SLURM_SERIES_FROM(25, 11)
  hres_create_select(&job);
#endif
#endif
}

// Gives the nodes in the order of the job's per-node arrays.
inline std::vector<node_record_t *> nodes_of(const job_record_t &job) {
  std::vector<node_record_t *> nodes;
  if (job.job_resrcs == nullptr || job.job_resrcs->node_bitmap == nullptr) return nodes;
  for (int i = 0; node_record_t *node = next_node_bitmap(job.job_resrcs->node_bitmap, &i); ++i) {
    nodes.push_back(node);
  }
  return nodes;
}

// A killed slurmctld may forget that a job has ended, and then hear from the job's epilog. 24.11
// takes that node from the running job, and so never misses the job there. This gives such nodes
// back. The caller holds the job and node write locks.
inline void restore_nodes([[maybe_unused]] job_record_t &job) {
#if !SLURM_SERIES_FROM(25, 5)
  if (!IS_JOB_RUNNING((&job)) || job.node_cnt >= job.total_nodes) return;
  for (node_record_t *node : nodes_of(job)) {
    if (bit_test(job.node_bitmap, node->index) != 0) continue;
    bit_set(job.node_bitmap, node->index);
    ++job.node_cnt;
    job.cpu_cnt = job.total_cpus;
    ++node->run_job_cnt;
    bit_clear(idle_node_bitmap, node->index);
    if (IS_NODE_IDLE(node))
      node->node_state = NODE_STATE_ALLOCATED | (node->node_state & NODE_STATE_FLAGS);
    if ((job.details->whole_node & WHOLE_NODE_USER) != 0 ||
        (job.part_ptr != nullptr && (job.part_ptr->flags & PART_FLAG_EXCLUSIVE_USER) != 0)) {
      ++node->owner_job_cnt;
      node->owner = job.user_id;
    }
    last_node_update = time(nullptr);
  }
#endif
}

// Slurm tells a node again to end a job, in case slurmd has lost that order. 24.11 leaves out most
// components of heterogeneous jobs. The caller holds the job and node write locks, and the
// federation's read lock.
inline void repeat_kill_of_component([[maybe_unused]] job_record_t &job) {
#if !SLURM_SERIES_FROM(25, 5)
  if (job.het_job_id != 0 && IS_JOB_COMPLETING((&job))) re_kill_job(&job);
#endif
}

// Slurm learns the flags of a GRES only as a node registers, and until then takes the FPGAs from an
// --exclusive job. So it is handed one such record. The caller holds the node write lock.
inline void register_gres_flags(std::uint32_t flags) {
  buf_t *buffer = init_buf(256);
  pack16(SLURM_PROTOCOL_VERSION, buffer);
  pack16(1, buffer);  // This is the number of records.
  pack32(GRES_MAGIC, buffer);
  pack64(1, buffer);  // These two are the record's count and its CPUs.
  pack32(1, buffer);
  pack32(flags, buffer);
  pack32(gres_id(gres_name), buffer);
  // These are the list of CPUs, the links, the name, the type and the unique id.
  for (const std::string &text :
       {std::string(), std::string(), gres_name, board_type, std::string()}) {
    packmem(const_cast<char *>(text.c_str()),
            text.empty() ? 0 : static_cast<std::uint32_t>(text.size() + 1), buffer);
  }
  set_buf_offset(buffer, 0);
  gres_node_config_unpack(buffer, const_cast<char *>("slurm-fpga"));
  free_buf(buffer);
}

// slurmctld starts this thread once it has joined its federation, and so can requeue a job.
inline bool controller_is_up() { return slurmctld_config.thread_id_purge_files != 0; }

// Tells Slurm that a job may be able to start, for a reason that it has not seen. Backfill looks
// again only if a job or a node has changed. The caller holds slurmctld's job write lock.
inline void wake_schedulers() {
  last_job_update = time(nullptr);
  queue_job_scheduler();
}

// The caller of this and of the next four holds slurmctld's job and node write locks.
inline void end_job_by_force(std::uint32_t job_id, bool requeues, bool has_node_failed) {
  constexpr std::uint32_t exit_status_1 = 1 << 8;
#if SLURM_SERIES_FROM(25, 11)
  slurm_step_id_t id = whole_job(job_id);
  job_complete(&id, slurm_conf.slurm_user_id, requeues, has_node_failed, exit_status_1);
#else
  job_complete(job_id, slurm_conf.slurm_user_id, requeues, has_node_failed, exit_status_1);
#endif
}

inline void end_as_failed(std::uint32_t job_id) { end_job_by_force(job_id, false, false); }

inline void end_as_node_failure(std::uint32_t job_id, bool requeues) {
  end_job_by_force(job_id, requeues, true);
}

// Says for a node's slurmd that the job's prolog is over there.
inline void end_node_prolog(const job_record_t &job, std::string node) {
  if (job.state_reason != WAIT_PROLOG) return;
#if SLURM_SERIES_FROM(25, 11)
  prolog_complete_msg_t message{node.data(), 0, whole_job(job.job_id)};
  prolog_complete(&message);
#else
  prolog_complete(job.job_id, 0, node.data());
#endif
}

inline bool requeue(job_record_t &job) {
#if SLURM_SERIES_FROM(25, 11)
  return job_requeue_internal(slurm_conf.slurm_user_id, &job, false, 0) == SLURM_SUCCESS;
#else
  return job_requeue(slurm_conf.slurm_user_id, job.job_id, nullptr, false, 0) == SLURM_SUCCESS;
#endif
}

// This reads a file in StateSaveLocation, as Slurm does for each launch.
inline bool gets_user_env(job_record_t &job) {
  std::uint32_t count = 0;
  char **variables = get_job_env(&job, &count);
  if (variables == nullptr) return false;
  const bool does = std::any_of(variables, variables + count, [](const char *variable) {
    return xstrcmp(variable, "SLURM_GET_USER_ENV=1") == 0;
  });
  xfree(variables[0]);  // All the text is in one block.
  xfree(variables);
  return does;
}

// It is empty if the option was not given.
inline std::string client_option(const char *name) { return take_string(copy_client_option(name)); }

inline Path beside_slurm_conf(std::string name) {
  return take_string(get_extra_conf_path(name.data()));
}

inline Path site_config_file() {
  return config_file_for(beside_slurm_conf(config_file_name).parent_path());
}

}  // namespace sfpga::slurm
