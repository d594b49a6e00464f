// SPDX-License-Identifier: GPL-2.0-or-later
// BPF programs that share a map, on the top of the cgroup2 hierarchy. There they apply to every
// process of the node, in a job or not, and outlast our daemons until a reboot.
#pragma once

#include <linux/bpf.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "util/file.h"

namespace sfpga {

// The cgroups that we make are in this one, just below the top.
inline constexpr std::string_view own_cgroup_name = "slurm-fpga";

// Finds where the top of the cgroup2 hierarchy is mounted, which may be beside those of cgroup v1.
Result<Path> unified_cgroup_root();
Result<std::uint64_t> cgroup_id(const Path &folder);

struct CgroupProgram {
  bpf_prog_type type;
  bpf_attach_type hook;
  std::vector<bpf_insn> code;
};

// One filter's programs and map. Each key must have the size that the map was created with.
class CgroupFilter {
 public:
  using Value = std::uint32_t;

  // `name` is that of the programs and their map, as `bpftool` shows them. The filter holds a lock
  // while it lives, since several slurmd on one host share it.
  static Result<CgroupFilter> find(std::string_view name, std::span<const bpf_attach_type> hooks);

  // Fails if this host could not have such a filter, and installs nothing. Only root can ask the
  // kernel, so for others only the mount is checked.
  static Status try_out(std::uint32_t key_size,
                        const std::function<std::vector<CgroupProgram>(int map)> &programs);

  bool exists() const { return static_cast<bool>(map_); }
  bool is_whole() const { return old_programs_.size() >= hook_count_; }
  int map() const { return map_.get(); }

  Status create_map(std::uint32_t key_size);
  Status attach_new_programs(const std::vector<CgroupProgram> &programs);
  // Detaches the programs that find() has found.
  void detach_old_programs();

  std::optional<Value> look_up(const void *key) const;
  Status put(const void *key, Value value = 0);
  Status erase(const void *key);

  template <typename Key>
  Result<std::vector<Key>> keys() const {
    std::vector<Key> found;
    for (Key next;; found.push_back(next)) {
      if (!TRY(find_next_key(found.empty() ? nullptr : &found.back(), &next))) return found;
    }
  }

  // The walk starts again at a key that was deleted, so the deleting comes afterwards.
  template <typename Key, typename Predicate>
  Status erase_if(Predicate is_unwanted) {
    for (const Key &key : TRY(keys<Key>())) {
      if (is_unwanted(key)) TRY(erase(&key));
    }
    return {};
  }

 private:
  Result<bool> find_next_key(const void *last, void *next) const;
  Result<FileDescriptor> load(const CgroupProgram &program) const;
  Status find_programs(bpf_attach_type hook);
  Status note(bpf_attach_type hook, std::uint32_t id);
  int change(bpf_cmd command, const FileDescriptor &program, bpf_attach_type hook) const;

  FileDescriptor turn_;
  std::string name_;
  std::size_t hook_count_ = 0;
  FileDescriptor top_;
  FileDescriptor map_;
  std::vector<std::pair<bpf_attach_type, FileDescriptor>> old_programs_;
};

// Several slurmd on one host share a filter. An empty cgroup stands for each node that has it, and
// lasts exactly as long as the filter does.
class FilterSign {
 public:
  FilterSign(std::string prefix, const std::string &node)
      : prefix_(std::move(prefix)), name_(prefix_ + node) {}

  bool exists() const { return path().map(path_exists).value_or(false); }
  Status put_up() const { return make_directories(TRY(path()), 0700); }
  // The filter's programs are detached with the last sign.
  Status take_down(CgroupFilter &filter) const;

 private:
  Result<Path> path() const { return TRY(unified_cgroup_root()) / own_cgroup_name / name_; }

  std::string prefix_;
  std::string name_;
};

}  // namespace sfpga
