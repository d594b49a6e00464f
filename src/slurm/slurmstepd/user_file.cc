// SPDX-License-Identifier: GPL-2.0-or-later
// Opens a job's designs with the job's rights, from a process that is root.
#include "slurm/slurmstepd/preparation.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>

#include "configured.h"
#include "process/message.h"
#include "protocol/lister.h"
#include "util/text.h"

namespace sfpga::slurm {
namespace {

constexpr std::chrono::seconds open_timeout(60);
constexpr int not_regular = -1;

// Returns 0, an errno or `not_regular`. The child is not in the job's device cgroup, so it looks
// before it opens: opening a device, even briefly, could disturb the job that owns it.
int open_as(const char *path, const Credentials &user, int &file) noexcept {
  if (!become(user)) return errno;
  const int handle = open(path, O_PATH);
  struct stat status {};
  if (handle < 0 || fstat(handle, &status) != 0) return errno;
  if (!S_ISREG(status.st_mode)) return not_regular;
  std::array<char, 32> link{"/proc/self/fd/"};
  std::to_chars(link.data() + std::strlen(link.data()), &link.back(), handle);
  file = open(link.data(), O_RDONLY | O_NONBLOCK);
  return file < 0 ? errno : 0;
}

// This runs after fork() in a process with threads, so it must not allocate or lock.
[[noreturn]] void run_child(int socket, const char *path, const Credentials &user) noexcept {
  // Otherwise a path through /proc/self/fd would reach the files that slurmstepd has open.
  if (dup2(socket, STDIN_FILENO) < 0) _exit(1);
  closefrom(STDIN_FILENO + 1);
  int file = -1;
  const int problem = open_as(path, user, file);
  send_raw(STDIN_FILENO, {reinterpret_cast<const char *>(&problem), sizeof problem}, &file,
           problem == 0 ? 1 : 0);
  _exit(0);
}

Result<FileDescriptor> collect(int socket) {
  Message reply = TRY(receive_message(socket));
  if (!reply.files.empty()) return std::move(reply.files.front());
  int problem = EIO;
  if (reply.text.size() == sizeof problem) std::memcpy(&problem, reply.text.data(), sizeof problem);
  if (problem == not_regular) return fail("it is not a regular file");
  return fail("{}", std::generic_category().message(problem));
}

// Opens only a regular file. The work is done in a child: slurmstepd has threads, so changing its
// own ids would change theirs.
Result<FileDescriptor> open_as_user(const std::string &path, const Credentials &user,
                                    const std::stop_token &stop) {
  auto ends = TRY(make_socket_pair());
  const pid_t child = fork();
  if (child < 0) return fail_errno("cannot fork");
  if (child == 0) run_child(ends.second.get(), path.c_str(), user);
  ends.second = FileDescriptor();

  const bool answered = wait_readable(ends.first.get(), Clock::now() + open_timeout, stop);
  auto file =
      answered ? collect(ends.first.get()) : fail("no answer within {} s", open_timeout.count());
  // By now the child is the user's process, which the user can stop. And one that hangs in a file
  // system may outlive SIGKILL, so it is not waited for.
  kill(child, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, answered ? 0 : WNOHANG));
  return within("cannot open " + quote(path), std::move(file));
}

}  // namespace

Result<OpenedDesigns> open_designs(const Designs &designs, const Credentials &user,
                                   const std::stop_token &stop) {
  OpenedDesigns opened{designs, {}};
  if (opened.are_found_here()) opened.designs = TRY(lister::list(SFPGAD_PATH, designs, user, stop));
  for (const std::string &path : user_files(opened.designs)) {
    // A login node's folder may not be here. The original will do if it still has its hash.
    const std::string snapshot = snapshot_of(opened.designs, path);
    Result<FileDescriptor> file = open_as_user(snapshot.empty() ? path : snapshot, user, stop);
    if (!file && !snapshot.empty())
      file = within("its snapshot is not to be had (" + file.error().message + ")",
                    open_as_user(path, user, stop));
    opened.files.push_back(TRY(std::move(file)));
  }
  return opened;
}

}  // namespace sfpga::slurm
