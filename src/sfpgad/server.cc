// SPDX-License-Identifier: GPL-2.0-or-later
// The socket on which sfpgad takes requests.
#include "sfpgad/server.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "process/message.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

// Counts one user's connections, so that no job can use up the agent's threads and descriptors.
class ConnectionQuota {
 public:
  explicit ConnectionQuota(uid_t user) : user_(user) {
    const std::scoped_lock lock(mutex);
    is_granted_ = ++taken[user_] <= most_connections || user_ == 0;
  }
  ConnectionQuota(const ConnectionQuota &) = delete;
  ConnectionQuota &operator=(const ConnectionQuota &) = delete;
  ~ConnectionQuota() {
    const std::scoped_lock lock(mutex);
    if (--taken[user_] == 0) taken.erase(user_);
  }

  Status check() const {
    if (is_granted_) return {};
    return fail("you have {} requests under way on this node already", most_connections);
  }

 private:
  static constexpr unsigned most_connections = 64;
  static inline std::mutex mutex;
  static inline std::map<uid_t, unsigned> taken;

  uid_t user_;
  bool is_granted_ = false;
};

Result<AgentReply> answer(int connection, const Caller &caller, Agents &agents) {
  const ConnectionQuota quota(caller.uid);
  TRY(quota.check());
  TRY(admit(caller, agents));
  if (!wait_readable(connection, Clock::now() + std::chrono::seconds(30))) {
    return fail("process {} sent no request", caller.pid);
  }
  Message message = TRY(receive_message(connection));
  return handle({TRY(decode_request(message.text)), std::move(message.files), caller}, agents);
}

void serve_connection(const FileDescriptor &connection, Agents &agents) try {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return log_if_failed(fail_errno("cannot identify a caller"));
  }
  auto reply = answer(connection.get(), {peer.pid, peer.uid}, agents);
  // Anyone can connect, so only root's errors are logged, or a user could fill the log.
  if (!reply && peer.uid == 0) log_line("error: {}", reply.error().message);
  AgentReply sent_back = reply.value_or(AgentReply{});
  if (!reply) {
    sent_back.error = reply.error().message;
    sent_back.cause = reply.error().cause;
    sent_back.failed_unit = reply.error().unit;
  }
  const Status sent = within("replying", send_message(connection.get(), encode_reply(sent_back)));
  if (peer.uid == 0) log_if_failed(sent);
} catch (const std::exception &problem) {
  log_line("error: {}", problem.what());
}

// Closing a file waits for its file system, which may be the user's own. A worker closes its copy
// of every descriptor as it starts, so in a table that all threads share, one user's file could
// hold up each of them. So a connection's thread has a table to itself.
void serve_apart(int connection, std::promise<void> is_apart, Agents &agents) {
  const bool has_own_table = unshare(CLONE_FILES) == 0;
  constexpr int first_free = STDERR_FILENO + 1;
  const FileDescriptor own(!has_own_table             ? fcntl(connection, F_DUPFD_CLOEXEC, 0)
                           : connection == first_free ? connection
                                                      : dup3(connection, first_free, O_CLOEXEC));
  if (has_own_table) closefrom(first_free + 1);
  is_apart.set_value();
  serve_connection(own, agents);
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
  // Jobs call too. What a caller may do depends on who the kernel says that it is.
  if (bind(listener.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0 ||
      chmod(socket_path.c_str(), 0666) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    return fail_errno("cannot listen at {}", socket_path.native());
  }
  return listener;
}

void serve_forever(int listener, Agents &agents) {
  for (;;) {
    try {
      const FileDescriptor connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
      if (!connection) throw std::system_error(errno, std::generic_category());
      std::promise<void> is_apart;
      const std::future<void> has_its_copy = is_apart.get_future();
      std::thread(serve_apart, connection.get(), std::move(is_apart), std::ref(agents)).detach();
      has_its_copy.wait();
    } catch (const std::system_error &problem) {
      // sfpgad is out of descriptors or threads. Clients try again.
      log_line("error: cannot take a connection: {}", problem.what());
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace sfpga
