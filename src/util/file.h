// SPDX-License-Identifier: GPL-2.0-or-later
// File descriptors, whole-file reads and writes, and folders.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "util/result.h"

namespace sfpga {

using Path = std::filesystem::path;

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor &operator=(FileDescriptor &&other) noexcept {
    const FileDescriptor replaced(std::exchange(fd_, std::exchange(other.fd_, -1)));
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Always adds O_CLOEXEC.
Result<FileDescriptor> open_file(const Path &path, int flags, mode_t mode = 0);
Status write_all(int fd, std::string_view data);

// Opens a path that a user chose, for reading. It looks before it opens: a FIFO would block, and
// opening a device, even briefly, could disturb the job that owns it.
Result<FileDescriptor> open_regular_file(const Path &path);

// Reads a small file, such as configuration or a record. Refuses one of more than 16 MiB.
Result<std::string> read_file(const Path &path);

// Reads a small file whose path a user chose, and refuses a FIFO or a device.
Result<std::string> read_regular_file(const Path &path);
// Reads on from the current offset. `name` is for messages.
Result<std::string> read_all(int fd, const std::string &name);

// Creates a file that everyone can read, and that only this descriptor can write.
Result<FileDescriptor> create_readable_file(const Path &path);

enum class Durability { until_reboot, on_disk };

// Readers see the old contents or the new, never a mixture. Writers of one path must take turns.
Status replace_file(const Path &path, std::string_view contents, mode_t mode,
                    Durability durability);

// Creates the directory with `mode`, and its missing parents with 0755, whatever the umask is.
Status make_directories(const Path &path, mode_t mode);

// Succeeds also if there is nothing to remove.
Status remove_tree(const Path &path);

bool path_exists(const Path &path);
// Follows a symbolic link.
bool is_folder(const Path &path);
// Gives the entries in order, or none if they cannot be read. check_listable() then tells why.
std::vector<Path> list_folder(const Path &path);
Status check_listable(const Path &path);
// Gives the matches in order. `folder` is taken literally, and `pattern` may be absolute.
std::vector<Path> expand_glob(const Path &folder, const std::string &pattern);

// Waits for an exclusive lock, which lasts as long as the descriptor.
Result<FileDescriptor> lock_folder(const Path &path);
// Does the same for a file of our own, which it creates if it must.
Result<FileDescriptor> lock_file(const Path &path);

// Fails if anyone but root or ourselves could change the file.
Status check_trusted(const Path &path);

}  // namespace sfpga
