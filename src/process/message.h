// SPDX-License-Identifier: GPL-2.0-or-later
// Messages with open files attached, over a SOCK_SEQPACKET Unix socket.
#pragma once

#include <sys/un.h>

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "util/clock.h"
#include "util/file.h"

namespace sfpga {

struct Message {
  std::string text;
  std::vector<FileDescriptor> files;
};

// Allocates nothing, so a forked child may call it. Returns false and sets errno on failure.
bool send_raw(int socket, std::string_view text, const int *files, std::size_t file_count) noexcept;
Status send_message(int socket, std::string_view text, const std::vector<int> &files = {});

// Gives false if `deadline` passes first, or a stop is requested.
bool wait_readable(int fd, Clock::time_point deadline, const std::stop_token &stop = {});
// Blocks, so call wait_readable() first. Fails if the other end has closed.
Result<Message> receive_message(int socket);

Result<std::pair<FileDescriptor, FileDescriptor>> make_socket_pair();
Result<FileDescriptor> make_socket();
Result<sockaddr_un> socket_address(const Path &path);

}  // namespace sfpga
