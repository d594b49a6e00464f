// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/snapshots.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "bitstream/digest.h"
#include "process/program.h"

namespace sfpga {
namespace {

// This allows for clocks that differ, and for the time from a copy until slurmctld has the job.
constexpr std::time_t leeway_s = 3600;

bool has_content(const Path &file, const std::string &sha256) {
  const auto opened = open_regular_file(file);
  return opened && digest_bitstream(opened->get()) == sha256;
}

Status copy_whole(const std::string &path, const std::string &sha256, int copy,
                  Durability durability) {
  const FileDescriptor source = TRY(open_regular_file(path));
  if (TRY(digest_bitstream(source.get(), copy)) != sha256)
    return fail("it changed while it was being read");
  if (fchmod(copy, 0400) != 0 || (durability == Durability::on_disk && fsync(copy) != 0))
    return fail_errno("cannot store it");
  return {};
}

Status touch(const Path &folder) {
  if (utimensat(AT_FDCWD, folder.c_str(), nullptr, 0) == 0) return {};
  return fail_errno("cannot touch {}", folder.native());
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

Result<FileDescriptor> Snapshots::open_to_add() const {
  TRY(make_directories(dir_, 0700));
  struct stat status {};
  if (stat(dir_.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail("{} must be yours, and writable by nobody else", quote(dir_.native()));
  }
  return lock(LOCK_SH);
}

Result<std::string> Snapshots::keep_text(std::string_view text) const {
  const FileDescriptor locked = TRY(open_to_add());
  const FileDescriptor file = TRY(memory_file(text));
  std::string sha256 = TRY(digest_text(text));
  TRY(keep_file(fmt::format("/proc/self/fd/{}", file.get()), sha256, Durability::on_disk));
  return sha256;
}

Status Snapshots::keep(Designs &designs, const OnCount &on_count) const {
  std::map<std::string, std::string> paths;
  for (const auto &[path, sha256] : user_digests(designs)) paths.emplace(sha256, path);
  if (paths.empty()) return {};
  const FileDescriptor locked = TRY(open_to_add());
  // An array's thousands of files wait for the disk only once.
  const Durability each =
      paths.size() > most_user_files ? Durability::until_reboot : Durability::on_disk;
  std::size_t done = 0;
  for (const auto &[sha256, path] : paths) {
    if (on_count) on_count(++done, paths.size());
    TRY(within(quote(path), keep_file(path, sha256, each)));
  }
  if (each == Durability::until_reboot && syncfs(TRY(open_file(dir_, O_RDONLY)).get()) != 0)
    return fail_errno("cannot store the files in {}", dir_.native());
  // A job is known to need a snapshot by its time of submission, and the copying may have taken
  // hours.
  for (const auto &entry : paths) TRY(touch(dir_ / entry.first));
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

Status Snapshots::keep_file(const std::string &path, const std::string &sha256,
                            Durability durability) const {
  const Path file = snapshot_file(dir_, sha256);
  TRY(make_directories(file.parent_path(), 0700));
  TRY(touch(file.parent_path()));
  if (has_content(file, sha256)) return {};

  struct stat damaged {};
  const bool was_there = stat(file.c_str(), &damaged) == 0;
  std::string draft = file.native() + ".XXXXXX";
  const FileDescriptor copy(mkostemp(draft.data(), O_CLOEXEC));
  if (!copy) return fail_errno("cannot write in {}", file.parent_path().native());
  Status stored = copy_whole(path, sha256, copy.get(), durability);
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
