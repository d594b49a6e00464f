// SPDX-License-Identifier: GPL-2.0-or-later
#include "confine/cgroup_filter.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "process/process_list.h"
#include "util/text.h"

namespace sfpga {
namespace {

std::uint64_t pointer(const void *to) { return reinterpret_cast<std::uintptr_t>(to); }

// The kernel wants every byte that a command does not use to be 0.
bpf_attr blank_request() {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  return request;
}

int bpf(bpf_cmd command, bpf_attr &request) {
  return static_cast<int>(syscall(SYS_bpf, command, &request, sizeof request));
}

// Before Linux 5.11 a new map or program counts as locked memory, even for root, and a login's
// limit is below what one map takes. The limit is put back so that no job inherits the higher one.
class UnlimitedMemlock {
 public:
  UnlimitedMemlock() : is_raised_(prlimit(0, RLIMIT_MEMLOCK, &unlimited, &before_) == 0) {}
  UnlimitedMemlock(const UnlimitedMemlock &) = delete;
  UnlimitedMemlock &operator=(const UnlimitedMemlock &) = delete;
  ~UnlimitedMemlock() {
    if (is_raised_) setrlimit(RLIMIT_MEMLOCK, &before_);
  }

 private:
  static constexpr rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};

  rlimit before_{};
  bool is_raised_;
};

Result<FileDescriptor> bpf_object(bpf_cmd command, bpf_attr &request, std::string_view what) {
  FileDescriptor object(bpf(command, request));
  if (!object) return fail_errno("the kernel refuses to {}", what);
  return object;
}

std::uint32_t number_of(const FileDescriptor &file) {
  return static_cast<std::uint32_t>(file.get());
}

bpf_attr about(const FileDescriptor &map, const void *key) {
  bpf_attr request = blank_request();
  request.map_fd = number_of(map);
  request.key = pointer(key);
  return request;
}

}  // namespace

Result<Path> unified_cgroup_root() {
  for (const MountedTree &mount : TRY(mounts_of_type("cgroup2"))) {
    if (mount.root == "/") return mount.mount_point;
  }
  return fail("no cgroup2 is mounted; beside cgroup v1, mount one on /sys/fs/cgroup/unified");
}

Result<std::uint64_t> cgroup_id(const Path &folder) {
  std::uint64_t id = 0;
  alignas(file_handle) std::array<unsigned char, sizeof(file_handle) + sizeof id> room{};
  auto *handle = reinterpret_cast<file_handle *>(room.data());
  handle->handle_bytes = sizeof id;
  int mount = 0;
  if (name_to_handle_at(AT_FDCWD, folder.c_str(), handle, &mount, 0) != 0)
    return fail_errno("cannot find the id of the cgroup {}", folder.native());
  std::memcpy(&id, &room.at(sizeof(file_handle)), sizeof id);
  return id;
}

Result<CgroupFilter> CgroupFilter::find(std::string_view name,
                                        std::span<const bpf_attach_type> hooks) {
  // The lock is on a cgroup of ours, since any user could lock the top cgroup itself.
  const Path own = TRY(unified_cgroup_root()) / own_cgroup_name;
  TRY(make_directories(own, 0711));
  CgroupFilter filter;
  filter.turn_ = TRY(lock_folder(own));
  filter.name_ = name;
  filter.hook_count_ = hooks.size();
  filter.top_ = TRY(open_file(TRY(unified_cgroup_root()), O_RDONLY | O_DIRECTORY));
  for (const bpf_attach_type hook : hooks) TRY(filter.find_programs(hook));
  return filter;
}

Status CgroupFilter::try_out(std::uint32_t key_size,
                             const std::function<std::vector<CgroupProgram>(int map)> &programs) {
  const Path root = TRY(unified_cgroup_root());
  if (struct statvfs mount{}; statvfs(root.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0)
    return fail("{} is mounted read-only", root.native());
  if (geteuid() != 0) return {};
  CgroupFilter trial;
  TRY(trial.create_map(key_size));
  for (const CgroupProgram &program : programs(trial.map())) TRY(trial.load(program));
  return {};
}

Status CgroupFilter::create_map(std::uint32_t key_size) {
  bpf_attr request = blank_request();
  request.map_type = BPF_MAP_TYPE_HASH;
  request.key_size = key_size;
  request.value_size = sizeof(Value);
  request.max_entries = 1U << 16U;
  request.map_flags = BPF_F_NO_PREALLOC;
  name_.copy(static_cast<char *>(request.map_name), name_.size());
  const UnlimitedMemlock unlimited;
  map_ = TRY(bpf_object(BPF_MAP_CREATE, request, "make a BPF map"));
  return {};
}

Result<FileDescriptor> CgroupFilter::load(const CgroupProgram &program) const {
  bpf_attr request = blank_request();
  request.prog_type = program.type;
  request.expected_attach_type = program.hook;
  request.insns = pointer(program.code.data());
  request.insn_cnt = static_cast<std::uint32_t>(program.code.size());
  request.license = pointer("GPL");
  name_.copy(static_cast<char *>(request.prog_name), name_.size());
  const UnlimitedMemlock unlimited;
  return bpf_object(BPF_PROG_LOAD, request, "load a cgroup BPF program (it takes Linux 5.8)");
}

Status CgroupFilter::attach_new_programs(const std::vector<CgroupProgram> &programs) {
  for (const CgroupProgram &program : programs) {
    const FileDescriptor loaded = TRY(load(program));
    if (change(BPF_PROG_ATTACH, loaded, program.hook) != 0)
      return fail_errno("the kernel refuses to attach a BPF program to the top cgroup");
  }
  return {};
}

void CgroupFilter::detach_old_programs() {
  for (const auto &[hook, program] : old_programs_) change(BPF_PROG_DETACH, program, hook);
}

std::optional<CgroupFilter::Value> CgroupFilter::look_up(const void *key) const {
  Value value = 0;
  bpf_attr request = about(map_, key);
  request.value = pointer(&value);
  return bpf(BPF_MAP_LOOKUP_ELEM, request) == 0 ? std::optional(value) : std::nullopt;
}

Status CgroupFilter::put(const void *key, Value value) {
  bpf_attr request = about(map_, key);
  request.value = pointer(&value);
  if (bpf(BPF_MAP_UPDATE_ELEM, request) == 0) return {};
  return fail_errno("cannot add an entry to the kernel's filter {}", name_);
}

Status CgroupFilter::erase(const void *key) {
  bpf_attr request = about(map_, key);
  if (bpf(BPF_MAP_DELETE_ELEM, request) == 0 || errno == ENOENT) return {};
  return fail_errno("cannot take an entry out of the kernel's filter {}", name_);
}

Result<bool> CgroupFilter::find_next_key(const void *last, void *next) const {
  bpf_attr request = about(map_, last);
  request.next_key = pointer(next);
  if (bpf(BPF_MAP_GET_NEXT_KEY, request) == 0) return true;
  if (errno == ENOENT) return false;
  return fail_errno("cannot read the kernel's filter {}", name_);
}

Status CgroupFilter::find_programs(bpf_attach_type hook) {
  std::array<std::uint32_t, 64> ids{};  // The kernel allows no more.
  bpf_attr query = blank_request();
  query.query.target_fd = number_of(top_);
  query.query.attach_type = hook;
  query.query.prog_ids = pointer(ids.data());
  query.query.prog_cnt = ids.size();
  if (bpf(BPF_PROG_QUERY, query) != 0)
    return fail_errno("the kernel does not list the BPF programs of the top cgroup");
  for (std::size_t index = 0; index < query.query.prog_cnt; ++index) TRY(note(hook, ids.at(index)));
  return {};
}

Status CgroupFilter::note(bpf_attach_type hook, std::uint32_t id) {
  bpf_attr request = blank_request();
  request.prog_id = id;
  FileDescriptor program(bpf(BPF_PROG_GET_FD_BY_ID, request));
  if (!program) return errno == ENOENT ? Status{} : fail_errno("cannot open a BPF program");

  std::uint32_t map_id = 0;
  bpf_prog_info info{};
  info.nr_map_ids = 1;
  info.map_ids = pointer(&map_id);
  request = blank_request();
  request.info.bpf_fd = number_of(program);
  request.info.info_len = sizeof info;
  request.info.info = pointer(&info);
  if (bpf(BPF_OBJ_GET_INFO_BY_FD, request) != 0) return fail_errno("cannot examine a BPF program");
  if (static_cast<const char *>(info.name) != name_) return {};

  old_programs_.emplace_back(hook, std::move(program));
  request = blank_request();
  request.map_id = map_id;
  map_ = TRY(bpf_object(BPF_MAP_GET_FD_BY_ID, request, "open our BPF map"));
  return {};
}

// Programs of others, above or below, go on running beside ours.
int CgroupFilter::change(bpf_cmd command, const FileDescriptor &program,
                         bpf_attach_type hook) const {
  bpf_attr request = blank_request();
  request.target_fd = number_of(top_);
  request.attach_bpf_fd = number_of(program);
  request.attach_type = hook;
  if (command == BPF_PROG_ATTACH) request.attach_flags = BPF_F_ALLOW_MULTI;
  return bpf(command, request);
}

Status FilterSign::take_down(CgroupFilter &filter) const {
  const Path sign = TRY(path());
  rmdir(sign.c_str());
  if (expand_glob(sign.parent_path(), prefix_ + "*").empty()) filter.detach_old_programs();
  return {};
}

}  // namespace sfpga
