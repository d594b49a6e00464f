// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/client.h"

#include <sys/socket.h>

#include <optional>
#include <thread>

#include "agent/message.h"

namespace sfpga {
namespace {

// Fails if the agent is away; gives nothing if it is there and stays silent.
Result<std::optional<std::string>> exchange(const sockaddr_un &address, const std::string &request,
                                            const std::vector<int> &files,
                                            std::chrono::seconds timeout) {
  const FileDescriptor socket = TRY(make_socket());
  // connect() blocks while a stopped agent's backlog is full.
  const timeval send_timeout{timeout.count(), 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout);
  if (connect(socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0) {
    return fail_errno("cannot connect to {}", static_cast<const char *>(address.sun_path));
  }
  TRY(send_message(socket.get(), request, files));
  if (!wait_readable(socket.get(), Clock::now() + timeout)) return std::nullopt;
  return std::optional(TRY(receive_message(socket.get())).text);
}

}  // namespace

Result<AgentReply> call_agent(const Path &agent_dir, const AgentRequest &request, Patience patience,
                              const std::vector<int> &files) {
  const sockaddr_un address = TRY(socket_address(agent_socket(agent_dir)));
  const std::string text = encode_request(request);
  auto answer = exchange(address, text, files, patience.for_reply);
  const auto give_up = Clock::now() + patience.for_agent;
  while (!answer && Clock::now() < give_up) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    answer = exchange(address, text, files, patience.for_reply);
  }
  if (!answer) return fail("sfpgad is not running: {}", answer.error().message);
  if (!*answer) return fail("sfpgad did not answer within {} s", patience.for_reply.count());
  AgentReply reply = TRY(decode_reply(**answer));
  if (!reply.error.empty()) return fail("{}", reply.error);
  return reply;
}

}  // namespace sfpga
