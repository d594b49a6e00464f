// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/snapshots.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "bitstream/digest.h"

namespace sfpga {
namespace {

// This allows for clocks that differ, and for the time from a copy until slurmctld has the job.
constexpr std::time_t leeway_s = 3600;

bool has_content(const Path &file, const std::string &sha256) {
  const auto opened = open_regular_file(file);
  return opened && digest_bitstream(opened->get()) == sha256;
}

Status copy_whole(const std::string &path, const std::string &sha256, int copy) {
  const FileDescriptor source = TRY(open_regular_file(path));
  if (TRY(digest_bitstream(source.get(), copy)) != sha256)
    return fail("it changed while it was being read");
  if (fchmod(copy, 0400) != 0 || fsync(copy) != 0) return fail_errno("cannot store it");
  return {};
}

bool may_be_needed(const Snapshot &snapshot, const SubmitTimes &jobs) {
  return std::ranges::any_of(jobs, [&snapshot](std::time_t submitted) {
    return submitted == 0 || (submitted >= snapshot.first_used - leeway_s &&
                              submitted <= snapshot.last_used + leeway_s);
  });
}

}  // namespace

Result<Path> Snapshots::folder_for(const Config &config, const std::string &cluster) {
  const char *chosen = std::getenv("SFPGA_SNAPSHOT_DIR");
  if (chosen != nullptr && *chosen != '\0') return std::filesystem::absolute(chosen) / cluster;
  std::string folder = config.snapshot_dir;
  if (folder.empty()) return Path();
  const passwd *user = getpwuid(geteuid());
  const std::string name = user != nullptr ? user->pw_name : std::to_string(geteuid());
  if (const std::size_t at = folder.find("%u"); at != std::string::npos)
    folder.replace(at, 2, name);
  if (folder.starts_with('~')) {
    if (user == nullptr || !Path(user->pw_dir).is_absolute())
      return fail("user {} has no home folder for snapshots; set SFPGA_SNAPSHOT_DIR", name);
    folder.replace(0, 1, user->pw_dir);
  }
  return Path(folder) / cluster;
}

Status Snapshots::keep(Designs &designs) const {
  if (user_files(designs).empty()) return {};
  TRY(make_directories(dir_, 0700));
  struct stat status {};
  if (stat(dir_.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail("{} must be yours, and writable by nobody else", quote(dir_.native()));
  }
  const FileDescriptor locked = lock(LOCK_SH);
  std::set<std::string> kept;
  for (const auto &[path, sha256] : user_digests(designs)) {
    if (kept.insert(sha256).second) TRY(within(quote(path), keep_file(path, sha256)));
  }
  for (Design &design : designs) {
    if (design.is_users_own()) design.snapshots = dir_;
  }
  return {};
}

std::vector<Snapshot> Snapshots::list() const {
  std::vector<Snapshot> snapshots;
  for (const Path &folder : list_folder(dir_)) {
    const std::string sha256 = folder.filename();
    struct stat outer {};
    if (!is_digest(sha256) || lstat(folder.c_str(), &outer) != 0) continue;
    struct stat inner = outer;  // An interrupted copy has left no file.
    inner.st_size = 0;
    lstat(snapshot_file(dir_, sha256).c_str(), &inner);
    snapshots.push_back(
        {sha256, static_cast<std::uint64_t>(inner.st_size), inner.st_mtime, outer.st_mtime});
  }
  return snapshots;
}

Result<std::vector<Snapshot>> Snapshots::expire(
    unsigned days, const std::function<Result<SubmitTimes>()> &jobs) const {
  const std::time_t limit = time(nullptr) - std::max(leeway_s, std::time_t{days} * 86400);
  const auto is_recent = [limit](const Snapshot &snapshot) { return snapshot.last_used > limit; };
  if (std::ranges::all_of(list(), is_recent)) return std::vector<Snapshot>{};
  const SubmitTimes submits = TRY(jobs());
  const FileDescriptor locked = lock(LOCK_EX);
  std::vector<Snapshot> expired = filtered(list(), [&](const Snapshot &snapshot) {
    return !is_recent(snapshot) && !may_be_needed(snapshot, submits);
  });
  for (const Snapshot &snapshot : expired) TRY(remove_tree(dir_ / snapshot.sha256));
  return expired;
}

Status Snapshots::keep_file(const std::string &path, const std::string &sha256) const {
  const Path file = snapshot_file(dir_, sha256);
  TRY(make_directories(file.parent_path(), 0700));
  if (utimensat(AT_FDCWD, file.parent_path().c_str(), nullptr, 0) != 0)
    return fail_errno("cannot touch {}", file.parent_path().native());
  if (has_content(file, sha256)) return {};

  struct stat damaged {};
  const bool was_there = stat(file.c_str(), &damaged) == 0;
  std::string draft = file.native() + ".XXXXXX";
  const FileDescriptor copy(mkostemp(draft.data(), O_CLOEXEC));
  if (!copy) return fail_errno("cannot write in {}", file.parent_path().native());
  Status stored = copy_whole(path, sha256, copy.get());
  // The new copy keeps a damaged one's times, since earlier jobs need it too.
  const std::array<timespec, 2> times{damaged.st_atim, damaged.st_mtim};
  if (was_there) futimens(copy.get(), times.data());
  if (stored && rename(draft.c_str(), file.c_str()) != 0)
    stored = fail_errno("cannot create {}", file.native());
  if (!stored) unlink(draft.c_str());
  return stored;
}

// Some shared file systems have no locks. There only an expiry in the very moment of a submit can
// take its snapshot, and the job then reads the original.
FileDescriptor Snapshots::lock(int how) const {
  auto file = open_file(dir_ / ".lock", O_RDWR | O_CREAT, 0600);
  return file && flock(file->get(), how) == 0 ? std::move(*file) : FileDescriptor();
}

}  // namespace sfpga
