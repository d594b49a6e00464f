// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/address_filter.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "core/text.h"

namespace sfpga {
namespace {

// Of the programs and their map, as `bpftool` shows them.
constexpr std::string_view our_name = "sfpga_pools";

constexpr std::array hooks{BPF_CGROUP_INET_EGRESS, BPF_CGROUP_INET_INGRESS,
                           BPF_CGROUP_INET4_CONNECT, BPF_CGROUP_INET6_CONNECT};

template <typename T>
std::uint64_t pointer(const T *to) {
  return reinterpret_cast<std::uintptr_t>(to);
}

// The kernel wants every byte that a command does not use to be 0.
bpf_attr blank_request() {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  return request;
}

int bpf(bpf_cmd command, bpf_attr &request) {
  return static_cast<int>(syscall(SYS_bpf, command, &request, sizeof request));
}

Result<FileDescriptor> bpf_object(bpf_cmd command, bpf_attr &request, std::string_view what) {
  FileDescriptor object(bpf(command, request));
  if (!object) return fail_errno("the kernel refuses to {}", what);
  return object;
}

std::uint32_t number_of(const FileDescriptor &file) {
  return static_cast<std::uint32_t>(file.get());
}

// The top cgroup, with those of our programs that are attached to it.
class Filter {
 public:
  static Result<Filter> find() {
    Filter filter;
    filter.top_ = TRY(open_file(TRY(unified_cgroup_root()), O_RDONLY | O_DIRECTORY));
    for (const bpf_attach_type hook : hooks) TRY(filter.find_programs(hook));
    return filter;
  }

  bool exists() const { return static_cast<bool>(map_); }

  bool is_whole() const { return old_programs_.size() >= hooks.size(); }

  std::optional<Closed> look_up(const AddressKey &key) const {
    Closed value{};
    bpf_attr request = about(&key);
    request.value = pointer(&value);
    return bpf(BPF_MAP_LOOKUP_ELEM, request) == 0 ? std::optional(value) : std::nullopt;
  }

  Status create_map() {
    bpf_attr request = blank_request();
    request.map_type = BPF_MAP_TYPE_HASH;
    request.key_size = sizeof(AddressKey);
    request.value_size = sizeof(Closed);
    request.max_entries = 1U << 16U;
    request.map_flags = BPF_F_NO_PREALLOC;
    our_name.copy(static_cast<char *>(request.map_name), our_name.size());
    map_ = TRY(bpf_object(BPF_MAP_CREATE, request, "make a BPF map"));
    return {};
  }

  Status attach_new_programs() {
    for (const AddressProgram &program : address_programs(map_.get())) {
      bpf_attr request = blank_request();
      request.prog_type = program.type;
      request.expected_attach_type = program.hook;
      request.insns = pointer(program.code.data());
      request.insn_cnt = static_cast<std::uint32_t>(program.code.size());
      request.license = pointer("GPL");
      our_name.copy(static_cast<char *>(request.prog_name), our_name.size());
      const FileDescriptor loaded =
          TRY(bpf_object(BPF_PROG_LOAD, request, "load a cgroup BPF program (it takes Linux 5.8)"));
      if (change(BPF_PROG_ATTACH, loaded, program.hook) != 0)
        return fail_errno("the kernel refuses to attach a BPF program to the top cgroup");
    }
    return {};
  }

  void detach_old_programs() {
    for (const auto &[hook, program] : old_programs_) change(BPF_PROG_DETACH, program, hook);
  }

  Status put(const AddressKey &key, Closed value) {
    bpf_attr request = about(&key);
    request.value = pointer(&value);
    if (bpf(BPF_MAP_UPDATE_ELEM, request) == 0) return {};
    return fail_errno("cannot add an address to the kernel's filter");
  }

  template <typename Predicate>
  Status erase_if(Predicate is_unwanted) {
    // The walk starts again at a key that was deleted, so the deleting comes afterwards.
    std::vector<AddressKey> keys;
    for (AddressKey next;; keys.push_back(next)) {
      bpf_attr request = about(keys.empty() ? nullptr : &keys.back());
      request.next_key = pointer(&next);
      if (bpf(BPF_MAP_GET_NEXT_KEY, request) != 0) break;
    }
    if (errno != ENOENT) return fail_errno("cannot read the kernel's filter");
    for (const AddressKey &key : keys) {
      bpf_attr request = about(&key);
      if (is_unwanted(key) && bpf(BPF_MAP_DELETE_ELEM, request) != 0 && errno != ENOENT)
        return fail_errno("cannot take an address out of the kernel's filter");
    }
    return {};
  }

 private:
  Status find_programs(bpf_attach_type hook) {
    std::array<std::uint32_t, 64> ids{};  // The kernel's limit.
    bpf_attr query = blank_request();
    query.query.target_fd = number_of(top_);
    query.query.attach_type = hook;
    query.query.prog_ids = pointer(ids.data());
    query.query.prog_cnt = ids.size();
    if (bpf(BPF_PROG_QUERY, query) != 0)
      return fail_errno("the kernel does not list the BPF programs of the top cgroup");
    for (std::size_t index = 0; index < query.query.prog_cnt; ++index)
      TRY(note(hook, ids.at(index)));
    return {};
  }

  Status note(bpf_attach_type hook, std::uint32_t id) {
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
    if (bpf(BPF_OBJ_GET_INFO_BY_FD, request) != 0)
      return fail_errno("cannot examine a BPF program");
    if (static_cast<const char *>(info.name) != our_name) return {};

    old_programs_.emplace_back(hook, std::move(program));
    request = blank_request();
    request.map_id = map_id;
    map_ = TRY(bpf_object(BPF_MAP_GET_FD_BY_ID, request, "open our BPF map"));
    return {};
  }

  // Programs of others, above or below, go on running beside ours.
  int change(bpf_cmd command, const FileDescriptor &program, bpf_attach_type hook) const {
    bpf_attr request = blank_request();
    request.target_fd = number_of(top_);
    request.attach_bpf_fd = number_of(program);
    request.attach_type = hook;
    if (command == BPF_PROG_ATTACH) request.attach_flags = BPF_F_ALLOW_MULTI;
    return bpf(command, request);
  }

  bpf_attr about(const AddressKey *key) const {
    bpf_attr request = blank_request();
    request.map_fd = number_of(map_);
    request.key = pointer(key);
    return request;
  }

  FileDescriptor top_;
  FileDescriptor map_;
  std::vector<std::pair<bpf_attach_type, FileDescriptor>> old_programs_;
};

// Several slurmd on one host share one filter. Any user could lock the top cgroup itself.
Result<FileDescriptor> await_turn() {
  const Path folder = TRY(unified_cgroup_root()) / own_cgroup_name;
  TRY(make_directories(folder, 0711));
  FileDescriptor turn = TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
  if (TEMP_FAILURE_RETRY(flock(turn.get(), LOCK_EX)) != 0)
    return fail_errno("cannot lock {}", folder.native());
  return turn;
}

}  // namespace

// Each line is ID PARENT DEVICE ROOT MOUNT-POINT ... - TYPE SOURCE OPTIONS.
Result<Path> unified_cgroup_root() {
  for (const std::string &line : split(TRY(read_file("/proc/self/mountinfo")), "\n")) {
    const Strings fields = split(line, " ");
    if (line.find(" - cgroup2 ") != std::string::npos && fields.at(3) == "/")
      return Path(fields.at(4));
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

Status close_addresses(const std::string &node, const ClosedAddresses &addresses) {
  // An empty cgroup stands for each node that has the filter, and lasts exactly as long.
  const Result<Path> top = unified_cgroup_root();
  const Path sign = top.value_or("") / own_cgroup_name / ("filter-of-" + node);
  if (addresses.empty() && (!top || !path_exists(sign))) return {};

  const FileDescriptor turn = TRY(await_turn());
  Filter filter = TRY(Filter::find());
  if (addresses.empty()) {
    rmdir(sign.c_str());
    if (expand_glob(sign.parent_path(), "filter-of-*").empty()) filter.detach_old_programs();
    return {};
  }
  TRY(make_directories(sign, 0700));
  if (!filter.exists()) TRY(filter.create_map());
  for (const auto &[key, closed] : addresses) TRY(filter.put(key, closed));
  TRY(filter.erase_if(
      [&addresses](const AddressKey &key) { return key.cgroup == 0 && !addresses.contains(key); }));
  TRY(filter.attach_new_programs());
  filter.detach_old_programs();
  return {};
}

Status check_are_closed(const std::vector<AddressKey> &keys) {
  if (keys.empty()) return {};
  const FileDescriptor turn = TRY(await_turn());
  const Filter filter = TRY(Filter::find());
  const auto is_closed = [&filter](const AddressKey &key) {
    const auto closed = filter.look_up({key.address});
    return closed && (*closed == Closed::all_ports || filter.look_up(key));
  };
  if (filter.is_whole() && std::ranges::all_of(keys, is_closed)) return {};
  return fail("the address of a slot is not closed to other jobs here; run 'scontrol reconfigure'");
}

Status open_addresses(const std::vector<AddressKey> &keys, std::uint64_t cgroup) {
  const FileDescriptor turn = TRY(await_turn());
  Filter filter = TRY(Filter::find());
  if (!filter.exists()) return {};
  for (const AddressKey &key : keys) TRY(filter.put({key.address, cgroup, key.port}, {}));
  return {};
}

Status take_back_addresses(std::uint64_t cgroup) {
  const FileDescriptor turn = TRY(await_turn());
  Filter filter = TRY(Filter::find());
  if (!filter.exists()) return {};
  return filter.erase_if([cgroup](const AddressKey &key) { return key.cgroup == cgroup; });
}

}  // namespace sfpga
