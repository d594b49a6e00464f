// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "core/text.h"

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
  constexpr std::size_t largest = std::size_t{16} << 20;
  const FileDescriptor file = TRY(open_file(path, O_RDONLY));
  std::string contents;
  std::array<char, 16384> block{};
  while (contents.size() <= largest) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (count < 0) return fail_errno("cannot read {}", quote(path.native()));
    if (count == 0) return contents;
    contents.append(block.data(), static_cast<std::size_t>(count));
  }
  return fail("{} is larger than 16 MiB", quote(path.native()));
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

bool path_exists(const Path &path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

}  // namespace sfpga
