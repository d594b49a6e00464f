// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/message.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace sfpga {
namespace {

constexpr std::size_t most_files = 253;  // The kernel allows no more in one message.
constexpr std::size_t longest_text = std::size_t{256} << 10;

struct ControlBuffer {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_files * sizeof(int))> bytes{};
};

}  // namespace

bool send_raw(int socket, std::string_view text, const int *files,
              std::size_t file_count) noexcept {
  if (file_count > most_files) {
    errno = ETOOMANYREFS;
    return false;
  }
  iovec data{const_cast<char *>(text.data()), text.size()};
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  ControlBuffer control;
  if (file_count > 0) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(file_count * sizeof(int));
    cmsghdr *rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(file_count * sizeof(int));
    std::memcpy(CMSG_DATA(rights), files, file_count * sizeof(int));
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) >= 0;
}

Status send_message(int socket, std::string_view text, const std::vector<int> &files) {
  if (!send_raw(socket, text, files.data(), files.size())) return fail_errno("cannot send");
  return {};
}

bool wait_readable(int fd, Clock::time_point deadline, const std::stop_token &stop) {
  const std::int64_t longest_poll_ms = stop.stop_possible() ? 100 : 3600000;
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const auto timeout_ms = static_cast<int>(std::clamp<std::int64_t>(left, 0, longest_poll_ms));
    pollfd watched{fd, POLLIN, 0};
    if (poll(&watched, 1, timeout_ms) > 0) return true;
    if (left <= 0 || stop.stop_requested()) return false;
  }
}

Result<Message> receive_message(int socket) {
  // Room for the longest text would take more time to clear than most requests take to serve.
  const ssize_t next = TEMP_FAILURE_RETRY(recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC));
  if (next < 0) return fail_errno("cannot receive");
  Message message;
  message.text.resize(std::min(static_cast<std::size_t>(next), longest_text));
  iovec data{message.text.data(), message.text.size()};
  ControlBuffer control;
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  header.msg_control = control.bytes.data();
  header.msg_controllen = control.bytes.size();
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
  if (size < 0) return fail_errno("cannot receive");

  for (cmsghdr *item = CMSG_FIRSTHDR(&header); item != nullptr; item = CMSG_NXTHDR(&header, item)) {
    if (item->cmsg_level != SOL_SOCKET || item->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; at + CMSG_LEN(0) < item->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(item) + at, sizeof fd);
      message.files.emplace_back(fd);
    }
  }
  if (size == 0) return fail("the connection was closed");
  if ((header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) return fail("the message is too large");
  message.text.resize(static_cast<std::size_t>(size));
  return message;
}

Result<std::pair<FileDescriptor, FileDescriptor>> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("cannot create a socket pair");
  }
  return std::pair(FileDescriptor(ends[0]), FileDescriptor(ends[1]));
}

Result<FileDescriptor> make_socket() {
  FileDescriptor fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!fd) return fail_errno("cannot create a socket");
  return fd;
}

Result<sockaddr_un> socket_address(const Path &path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.native().size() >= sizeof address.sun_path) {
    return fail("{} is too long for a socket; choose a shorter run_dir", path.native());
  }
  std::ranges::copy(path.native(), address.sun_path);
  return address;
}

}  // namespace sfpga
