// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "process/process.h"
#include "sfpgad/hardware/acl.h"
#include "util/text.h"

namespace sfpga {
namespace {

constexpr std::uint64_t mib = 1U << 20U;

struct StoredFile {
  Path path;
  struct stat status;

  std::uint64_t size() const { return static_cast<std::uint64_t>(status.st_size); }
  auto last_used() const { return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec); }
};

using StoredFiles = std::vector<StoredFile>;

// Skips what has gone, since a job's folder can be removed during the walk.
StoredFiles files_under(const Path &folder) {
  StoredFiles files;
  for (const Path &path : list_folder(folder)) {
    StoredFile file{path, {}};
    if (lstat(path.c_str(), &file.status) != 0) continue;
    if (S_ISDIR(file.status.st_mode)) append(files, files_under(path));
    if (S_ISREG(file.status.st_mode)) files.push_back(file);
  }
  return files;
}

// A file with several links counts once.
std::uint64_t size_of(const StoredFiles &files) {
  std::map<ino_t, std::uint64_t> sizes;
  for (const StoredFile &file : files) sizes[file.status.st_ino] = file.size();
  std::uint64_t sum = 0;
  for (const auto &entry : sizes) sum += entry.second;
  return sum;
}

}  // namespace

// The ledger is on the same disk, and no job could start without it.
Status check_room(const Path &folder, std::uint64_t size) {
  constexpr std::uint64_t reserve = std::uint64_t{256} << 20;
  struct statvfs disk {};
  if (statvfs(folder.c_str(), &disk) != 0) return fail_errno("cannot examine state_dir");
  if (size + reserve <= std::uint64_t{disk.f_bavail} * disk.f_frsize) return {};
  return due_to(Cause::node,
                fail("there is no room in state_dir, where {} MiB must stay free", reserve >> 20U));
}

// The user gets an ACL and not ownership, since an owner could change a file after it was checked.
Status Store::create(std::uint32_t job_id, uid_t reader) const {
  const Path folder = folder_of(job_id);
  TRY(make_directories(folder, 0700));
  return set_acl(folder, fmt::format("u::rwx,u:{}:r-x,g::---,m::r-x,o::---", reader));
}

Result<FileDescriptor> Store::reserve(std::uint32_t job_id, const Path &file,
                                      std::uint64_t size) const {
  const FileDescriptor turn = TRY(as_node_fault(lock()));
  const std::uint64_t limit = settings_.limit_mib * mib;
  if (size_of(files_under(folder_of(job_id))) + size > limit) {
    return fail(
        "the job's designs are larger than a node's store, which store_mib limits to {} MiB",
        settings_.limit_mib);
  }
  std::optional<std::uint64_t> used = read_tally();
  if (!used || *used + size > limit || !check_room(file.parent_path(), size))
    used = TRY(make_room(file.parent_path(), size));
  TRY(check_room(file.parent_path(), size));
  TRY(as_node_fault(write_tally(*used + size)));
  FileDescriptor created = TRY(create_readable_file(file));
  if (ftruncate(created.get(), static_cast<off_t>(size)) != 0) return fail_errno("cannot store it");
  return created;
}

// Gives the size of all that is left.
Result<std::uint64_t> Store::make_room(const Path &folder, std::uint64_t size) const {
  const std::uint64_t limit = settings_.limit_mib * mib;
  const std::uint64_t of_jobs = size_of(files_under(root()));
  if (of_jobs + size > limit) {
    return due_to(Cause::node, fail("other jobs' designs fill the node's store, which store_mib "
                                    "limits to {} MiB",
                                    settings_.limit_mib));
  }
  StoredFiles spare = files_under(settings_.cache);
  std::erase_if(spare, [](const StoredFile &one) { return one.status.st_nlink > 1; });
  std::ranges::sort(spare, {}, &StoredFile::last_used);
  std::uint64_t used = of_jobs + size_of(spare);
  // Small files make a little more room than is needed, or a full store would be walked for each.
  const std::uint64_t slack = limit / 16;
  for (const StoredFile &oldest : spare) {
    const bool is_enough = used + size <= limit && check_room(folder, size);
    if (is_enough && used + size + slack < limit + oldest.size()) break;
    TRY(as_node_fault(remove_tree(oldest.path)));
    used -= oldest.size();
  }
  return used;
}

// The tally is "BOOT BYTES". A crash can lose a write, so that of another boot does not count.
std::optional<std::uint64_t> Store::read_tally() const {
  const Strings words = split(read_file(tally_file()).value_or(""), " ");
  return words.size() == 2 && words[0] == current_boot() ? parse_unsigned(words[1]) : std::nullopt;
}

Status Store::write_tally(std::uint64_t used) const {
  return replace_file(tally_file(), fmt::format("{} {}", TRY(current_boot()), used), 0600,
                      Durability::until_reboot);
}

void Store::cache(const std::string &key, const Path &file) const {
  std::error_code ignored;
  std::filesystem::create_hard_link(file, cached(key), ignored);
}

bool Store::link_cached(const std::string &key, const Path &file) const {
  const Result<FileDescriptor> turn = lock();
  if (!turn || link(cached(key).c_str(), file.c_str()) != 0) return false;
  utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
  return true;
}

void Store::drop_cached(const std::string &key) const { unlink(cached(key).c_str()); }

Result<FileDescriptor> Store::lock() const {
  TRY(make_directories(settings_.cache, 0700));
  return lock_folder(settings_.cache);
}

}  // namespace sfpga
