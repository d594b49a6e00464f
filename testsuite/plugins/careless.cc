// SPDX-License-Identifier: GPL-2.0-or-later
// For tests only: what a faulty program of a user's might do. Each mode prints a line when it has
// done so, and all but `send` then stay.
//   send SOCKET               sends its input to sfpgad as one request, and prints the reply
//   silent SOCKET COUNT       connects so often, and says nothing
//   give DEVICE SOCKET        opens the device and passes it on; ends at once
//   take SOCKET               keeps what `give` passes
//   thread DEVICE             keeps it open in a thread, and ends its main one
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "process/message.h"
#include "util/text.h"

namespace sfpga {
namespace {

template <typename Call>
Result<FileDescriptor> socket_at(const Path &path, Call call) {
  const sockaddr_un address = TRY(socket_address(path));
  FileDescriptor socket = TRY(make_socket());
  if (call(socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0)
    return fail_errno("cannot reach {}", path.native());
  return socket;
}

[[noreturn]] void stay(std::string_view done) {
  fmt::print("{} {}\n", done, getpid());
  std::fflush(stdout);
  for (;;) pause();
}

Status run(const Strings &words) {
  const std::string &mode = words.at(0);
  if (mode == "send") {
    const FileDescriptor socket = TRY(socket_at(words.at(1), connect));
    // A stranger is refused unheard, and the answer then waits behind an error.
    static_cast<void>(send_message(socket.get(), TRY(read_all(STDIN_FILENO, "the input"))));
    auto reply = receive_message(socket.get());
    if (!reply) reply = receive_message(socket.get());
    fmt::print("{}\n", TRY(std::move(reply)).text);
    return {};
  }
  if (mode == "silent") {
    std::vector<FileDescriptor> sockets;
    while (sockets.size() < parse_unsigned(words.at(2)))
      sockets.push_back(TRY(socket_at(words.at(1), connect)));
    stay("connected");
  }
  if (mode == "take") {
    const FileDescriptor listener = TRY(socket_at(words.at(1), bind));
    listen(listener.get(), 1);
    const FileDescriptor giver(accept(listener.get(), nullptr, nullptr));
    const Message message = TRY(receive_message(giver.get()));
    stay(message.files.empty() ? "lost" : "taken");
  }
  const FileDescriptor device = TRY(open_file(words.at(1), O_RDWR));
  if (mode == "give")
    return send_message(TRY(socket_at(words.at(2), connect)).get(), "device", {device.get()});
  std::thread([kept = dup(device.get())] { stay(kept >= 0 ? "kept" : "lost"); }).detach();
  syscall(SYS_exit, 0);  // Only this thread.
  return {};
}

}  // namespace
}  // namespace sfpga

int main(int argc, char **argv) try {
  const sfpga::Status done = sfpga::run({argv + 1, argv + argc});
  if (!done) fmt::print(stderr, "careless: {}\n", done.error().message);
  return done ? 0 : 1;
} catch (const std::exception &problem) {
  std::fprintf(stderr, "careless: %s\n", problem.what());
  return 2;
}
