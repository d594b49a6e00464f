// SPDX-License-Identifier: GPL-2.0-or-later
#include "protocol/client.h"

#include <sys/socket.h>

#include <optional>

#include "process/message.h"

namespace sfpga {
namespace {

constexpr std::chrono::milliseconds retry_interval(100);

// Fails if the agent is away; gives nothing if it is there and stays silent.
Result<std::optional<std::string>> exchange(const sockaddr_un &address, const std::string &request,
                                            const std::vector<int> &files,
                                            const Timeouts &timeouts) {
  const FileDescriptor socket = TRY(make_socket());
  // connect() blocks while a stopped agent's backlog is full.
  const timeval send_timeout{std::min(timeouts.for_reply, std::chrono::seconds(10)).count(), 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout);
  if (connect(socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0) {
    return fail_errno("cannot connect to {}", static_cast<const char *>(address.sun_path));
  }
  // The agent refuses a stranger without reading, and its reply then waits behind a socket error.
  const Status sent = send_message(socket.get(), request, files);
  if (!sent && errno != EPIPE && errno != ECONNRESET) return Failure(sent.error());
  const auto longest = std::max<Clock::duration>(timeouts.for_reply, retry_interval);
  if (!wait_readable(socket.get(), Clock::now() + longest, timeouts.stop)) return std::nullopt;
  auto reply = receive_message(socket.get());
  if (!reply && errno == ECONNRESET) reply = receive_message(socket.get());
  return std::optional(TRY(std::move(reply)).text);
}

}  // namespace

Result<AgentReply> call_agent(const Path &agent_dir, const AgentRequest &request,
                              const Timeouts &timeouts, const std::vector<int> &files) {
  const sockaddr_un address = TRY(socket_address(agent_socket(agent_dir)));
  const std::string text = encode_request(request);
  auto answer = exchange(address, text, files, timeouts);
  const auto give_up = Clock::now() + timeouts.for_agent;
  while (!answer && Clock::now() < give_up && pause_for(retry_interval, timeouts.stop)) {
    answer = exchange(address, text, files, timeouts);
  }
  if (timeouts.stop.stop_requested()) return fail("the job ended before its FPGAs were ready");
  if (!answer)
    return due_to(Cause::no_agent, fail("sfpgad is not running: {}", answer.error().message));
  // These two requests wait for no hardware, so silence means that the agent itself is stuck.
  const bool is_quick = request.action == action::ping || request.action == action::claim;
  if (!*answer)
    return due_to(is_quick ? Cause::no_agent : Cause::node,
                  fail("sfpgad did not answer within {} s", timeouts.for_reply.count()));
  AgentReply reply = TRY(decode_reply(**answer));
  if (!reply.error.empty()) return Failure(Error{reply.error, reply.cause, reply.failed_unit});
  return reply;
}

Inventory newest_inventory(const Path &agent_dir, const Inventory &known) {
  if (Inventory inventory = published_inventory(agent_dir, known); is_current(inventory))
    return inventory;
  // slurmd gives up on a step that takes long to start.
  static_cast<void>(call_agent(agent_dir, AgentRequest::inventory(),
                               {std::chrono::seconds(0), std::chrono::seconds(4), {}}));
  return published_inventory(agent_dir, known);
}

}  // namespace sfpga
