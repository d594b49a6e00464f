// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/file.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "util/text.h"

namespace sfpga {

FileDescriptor::~FileDescriptor() {
  const int saved_errno = errno;
  if (fd_ >= 0) close(fd_);
  errno = saved_errno;
}

Result<FileDescriptor> open_file(const Path &path, int flags, mode_t mode) {
  FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return fail_errno("cannot open {}", quote(path.native()));
  return file;
}

Status write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, data.data(), data.size()));
    if (written < 0) return fail_errno("write failed");
    data.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

Result<std::string> read_file(const Path &path) {
  return read_all(TRY(open_file(path, O_RDONLY)).get(), quote(path.native()));
}

Result<FileDescriptor> open_regular_file(const Path &path) {
  const FileDescriptor handle = TRY(open_file(path, O_PATH));
  struct stat status {};
  if (fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return fail("{} is not a regular file", quote(path.native()));
  }
  FileDescriptor file(open(fmt::format("/proc/thread-self/fd/{}", handle.get()).c_str(),
                           O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return fail_errno("cannot open {}", quote(path.native()));
  return file;
}

Result<std::string> read_regular_file(const Path &path) {
  return read_all(TRY(open_regular_file(path)).get(), quote(path.native()));
}

Result<std::string> read_all(int fd, const std::string &name) {
  constexpr std::size_t largest = std::size_t{16} << 20;
  std::string contents;
  std::array<char, 16384> block{};
  while (contents.size() <= largest) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()));
    if (count < 0) return fail_errno("cannot read {}", name);
    if (count == 0) return contents;
    contents.append(block.data(), static_cast<std::size_t>(count));
  }
  return fail("{} is larger than 16 MiB", name);
}

Result<FileDescriptor> create_readable_file(const Path &path) {
  FileDescriptor file = TRY(open_file(path, O_RDWR | O_CREAT | O_EXCL, 0400));
  if (fchmod(file.get(), 0444) != 0) return fail_errno("cannot make {} readable", path.native());
  return file;
}

Status replace_file(const Path &path, std::string_view contents, mode_t mode,
                    Durability durability) {
  const bool sync = durability == Durability::on_disk;
  const Path draft = path.native() + ".new";
  const FileDescriptor file =
      TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode));
  TRY(within(draft.native(), write_all(file.get(), contents)));
  if (fchmod(file.get(), mode) != 0 || (sync && fsync(file.get()) != 0) ||
      rename(draft.c_str(), path.c_str()) != 0) {
    return fail_errno("cannot replace {}", path.native());
  }
  if (!sync) return {};
  const FileDescriptor directory = TRY(open_file(path.parent_path(), O_RDONLY | O_DIRECTORY));
  if (fsync(directory.get()) != 0) return fail_errno("cannot save {}", path.native());
  return {};
}

Status make_directories(const Path &path, mode_t mode) {
  if (path.empty() || path_exists(path)) return {};
  TRY(make_directories(path.parent_path(), 0755));
  if (mkdir(path.c_str(), mode) == 0 ? chmod(path.c_str(), mode) != 0 : errno != EEXIST) {
    return fail_errno("cannot create {}", path.native());
  }
  return {};
}

Status remove_tree(const Path &path) {
  std::error_code code;
  std::filesystem::remove_all(path, code);
  if (code) return fail("cannot remove {}: {}", path.native(), code.message());
  return {};
}

bool is_folder(const Path &path) {
  std::error_code code;
  return std::filesystem::is_directory(path, code);
}

std::vector<Path> list_folder(const Path &path) {
  std::vector<Path> entries;
  std::error_code code;
  for (std::filesystem::directory_iterator entry(path, code), end; !code && entry != end;
       entry.increment(code)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

Status check_listable(const Path &path) {
  if (access(path.c_str(), R_OK | X_OK) != 0) return fail_errno("cannot list it");
  return {};
}

std::vector<Path> expand_glob(const Path &folder, const std::string &pattern) {
  std::string literal;
  for (const char letter : folder.native()) {
    if (contains(std::string_view("*?[\\"), letter)) literal += '\\';
    literal += letter;
  }
  glob_t found{};
  std::vector<Path> paths;
  if (glob((Path(literal) / pattern).c_str(), 0, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

static Result<FileDescriptor> open_locked(const Path &path, int flags) {
  FileDescriptor lock = TRY(open_file(path, flags, 0600));
  if (TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX)) != 0)
    return fail_errno("cannot lock {}", path.native());
  return lock;
}

Result<FileDescriptor> lock_folder(const Path &path) {
  return open_locked(path, O_RDONLY | O_DIRECTORY);
}

Result<FileDescriptor> lock_file(const Path &path) {
  FileDescriptor lock = TRY(open_locked(path, O_RDWR | O_CREAT));
  // Whoever can read the file can keep the lock, and flock(1) creates it readable to all.
  if (fchmod(lock.get(), 0600) != 0) return fail_errno("cannot make {} private", path.native());
  return lock;
}

Status check_trusted(const Path &path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return fail_errno("cannot find {}", quote(path.native()));
  if ((status.st_uid != 0 && status.st_uid != geteuid()) ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail("{} must belong to root, and be writable by nobody else", quote(path.native()));
  }
  return {};
}

bool path_exists(const Path &path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

}  // namespace sfpga
