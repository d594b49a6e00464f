// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/server.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <thread>

#include "agent/message.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

Result<AgentReply> answer(int connection, NodeAgent &agent) {
  ucred caller{};
  socklen_t size = sizeof caller;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &caller, &size) != 0) {
    return fail_errno("cannot identify the caller");
  }
  if (caller.uid != 0) return fail("sfpgad serves only root, and the caller is uid {}", caller.uid);
  if (!wait_readable(connection, Clock::now() + std::chrono::seconds(30))) {
    return fail("process {} sent no request", caller.pid);
  }
  const Message message = TRY(receive_message(connection));
  const AgentRequest request = TRY(decode_request(message.text));
  auto reply = agent.handle(request, message.files, caller.pid);
  if (!reply && request.job.id != 0) log_line("job {}: failed to start", request.job.id);
  return reply;
}

void serve_connection(const FileDescriptor &connection, NodeAgent &agent) try {
  auto reply = answer(connection.get(), agent);
  if (!reply) {
    log_line("error: {}", reply.error().message);
    reply = AgentReply{reply.error().message, {}, 0, false};
  }
  log_if_failed(within("replying", send_message(connection.get(), encode_reply(*reply))));
} catch (const std::exception &problem) {
  log_line("error: {}", problem.what());
}

}  // namespace

Result<FileDescriptor> lock_agent_dir(const Path &dir) {
  TRY(make_directories(dir, 0755));
  FileDescriptor lock = TRY(open_file(dir / "lock", O_RDWR | O_CREAT, 0600));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return fail("another sfpgad is using {}", dir.native());
  }
  return lock;
}

Result<FileDescriptor> listen_at(const Path &socket_path) {
  const sockaddr_un address = TRY(socket_address(socket_path));
  FileDescriptor listener = TRY(make_socket());
  unlink(socket_path.c_str());
  // Nobody can connect before listen(), so the mode is in place in time.
  if (bind(listener.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0 ||
      chmod(socket_path.c_str(), 0600) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    return fail_errno("cannot listen at {}", socket_path.native());
  }
  return listener;
}

void serve_forever(int listener, NodeAgent &agent) {
  for (;;) {
    try {
      FileDescriptor connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
      if (!connection) throw std::system_error(errno, std::generic_category());
      std::thread([&agent, owned = std::move(connection)] {
        serve_connection(owned, agent);
      }).detach();
    } catch (const std::system_error &problem) {
      // Out of descriptors or threads. Clients try again.
      log_line("error: cannot take a connection: {}", problem.what());
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace sfpga
