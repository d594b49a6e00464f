// SPDX-License-Identifier: GPL-2.0-or-later
// Descriptors and whole-file reads and writes.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "core/result.h"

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

// For small files such as configuration and records; refuses one of more than 16 MiB.
Result<std::string> read_file(const Path &path);

enum class Durability { until_reboot, on_disk };

// Readers see the old contents or the new, never a mixture. One writer per path at a time.
Status replace_file(const Path &path, std::string_view contents, mode_t mode,
                    Durability durability);

// Creates the directory and its parents. Those that it creates get `mode` whatever the umask is.
Status make_directories(const Path &path, mode_t mode);

bool path_exists(const Path &path);

}  // namespace sfpga
