// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/program.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "process/process.h"

namespace sfpga {
namespace {

constexpr int cannot_execute = 127;

[[noreturn]] void execute(char *const *argv, const std::array<int, 3> &streams) {
  // The program inherits no variable, so it behaves the same whoever started sfpgad.
  const std::array<const char *, 3> environment{
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C", nullptr};
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_DFL);
  umask(022);
  if (dup2(streams[0], STDIN_FILENO) >= 0 && dup2(streams[1], STDOUT_FILENO) >= 0 &&
      dup2(streams[2], STDERR_FILENO) >= 0 && chdir("/") == 0) {
    execve(argv[0], argv, const_cast<char *const *>(environment.data()));
  }
  std::perror("cannot execute it");
  _exit(cannot_execute);
}

std::string ending_of(int status) {
  return WIFEXITED(status) ? fmt::format("exited with {}", WEXITSTATUS(status))
                           : fmt::format("died of signal {}", WTERMSIG(status));
}

}  // namespace

Result<FileDescriptor> memory_file(std::string_view contents) {
  FileDescriptor file(memfd_create("sfpga", MFD_CLOEXEC));
  if (!file) return fail_errno("cannot create a file in memory");
  TRY(write_all(file.get(), contents));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Result<std::string> written_to(const FileDescriptor &file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), "its output");
}

Result<ProgramOutput> run_program(const Strings &command, std::string_view input) {
  TRY(check_trusted(command.at(0)));
  Strings words = command;
  const std::vector<char *> argv = argument_vector(words);
  const FileDescriptor in = TRY(memory_file(input));
  const FileDescriptor out = TRY(memory_file());
  const FileDescriptor errors = TRY(memory_file());

  const pid_t child = fork();
  if (child == 0) execute(argv.data(), {in.get(), out.get(), errors.get()});
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    return fail_errno("cannot run {}", command[0]);
  }
  const std::string lines = trimmed(written_to(errors).value_or(""));
  const std::string last_line = lines.substr(lines.rfind('\n') + 1);
  std::string output = TRY(within(command[0], written_to(out)));
  return ProgramOutput{
      status == 0, std::move(output),
      command[0] + " " + ending_of(status) + (last_line.empty() ? "" : ": " + quote(last_line))};
}

Result<std::string> run_site_program(Strings command, const Fields &fields) {
  for (std::string &word : command) word = fill_in(word, fields);
  const ProgramOutput result = TRY(run_program(command));
  if (!result.succeeded) return fail("{}", result.complaint);
  constexpr std::size_t longest = 16384;  // The output has to fit into a message.
  return result.output.size() <= longest ? result.output
                                         : result.output.substr(0, longest) + "\n[cut off]\n";
}

Status run_in_child(const std::function<Status()> &body) {
  const FileDescriptor message = TRY(memory_file());
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // An exception must not unwind into the parent's code.
    [&]() noexcept {
      Status done;
      try {
        done = body();
      } catch (const std::exception &problem) {
        done = fail("{}", quote(problem.what()));
      }
      if (!done) static_cast<void>(write_all(message.get(), done.error().message));
      _exit(done ? 0 : 1);
    }();
  }
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    return fail_errno("cannot fork");
  if (status == 0) return {};
  const std::string said = TRY(written_to(message));
  return fail("{}",
              said.empty() ? "the process doing it " + ending_of(status) : said.substr(0, 1000));
}

Status give_up_root(uid_t user) {
  if (!become({user, user, {}})) return fail_errno("cannot give up root");
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // The change of user has cleared this.
  return {};
}

using Json = nlohmann::json;

Result<Json> ask_json_program(const Strings &program, const std::string &operation, Json request) {
  constexpr unsigned contract_version = 1;
  request.update({{"version", contract_version}, {"operation", operation}});
  const ProgramOutput result = TRY(
      run_program(program, request.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"));
  const bool is_silent = trimmed(result.output).empty();
  Json reply = is_silent ? Json::object() : Json::parse(result.output, nullptr, false);
  const Json error = reply.is_object() ? reply.value("error", Json()) : Json();
  if (!error.is_null() && !error.is_string())
    return fail("{} answered {} in the wrong form: its error is no text", program[0], operation);
  if (error.is_string() && !error.get<std::string>().empty())
    return fail("{} says {}", program[0], quote(error.get<std::string>()));
  if (!result.succeeded) return fail("{}", result.complaint);
  if (reply.is_object()) return reply;
  return fail("{} answered {} with {}, which is not a JSON object", program[0], operation,
              quote(trimmed(result.output)));
}

}  // namespace sfpga
