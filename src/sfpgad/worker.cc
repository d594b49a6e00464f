// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/worker.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "agent/message.h"
#include "backend/backend.h"
#include "bitstream/digest.h"
#include "core/inventory_json.h"
#include "sfpgad/child.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EmulatorSettings, hardware_dir, device_dir, load_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Model, name, backend, gres_type, region_types, load_timeout_s,
                                   clean_timeout_s, emulator)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Board, name, address, model)

namespace worker {
namespace {

// Both ends are one binary, even after an upgrade has replaced it on disk.
constexpr const char *own_binary = "/proc/self/exe";
constexpr unsigned task_version = 1;
constexpr unsigned probe_timeout_s = 20;
constexpr unsigned copy_timeout_s = 300;

enum class Operation { probe, load, clean, copy };

struct Task {
  Operation operation = Operation::probe;
  std::string node;
  Board board;
  Part part = whole_board;
  std::string path;
  std::string label;
};

struct Outcome {
  std::string error;
  BoardDevices devices;
  std::string sha256;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, operation, node, board, part, path, label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, error, devices, sha256)

Result<Outcome> run(const Task &task, unsigned timeout_s, const std::vector<int> &files = {}) {
  const std::string reply =
      TRY(ask_child(own_binary, {"sfpgad", std::string(option)},
                    encode_document(task_version, task), files, std::chrono::seconds(timeout_s)));
  Outcome outcome = TRY(decode_document<Outcome>("the worker's reply", task_version, reply));
  if (!outcome.error.empty()) return fail("{}", outcome.error);
  return outcome;
}

// The first file is the destination. The source is the second, or else the task's path.
Result<Outcome> perform_copy(const Task &task, std::vector<FileDescriptor> &files) {
  if (files.size() == 1) files.push_back(TRY(open_bitstream(task.path)));
  return Outcome{"", {}, TRY(digest_bitstream(files.at(1).get(), files.at(0).get()))};
}

Result<Outcome> perform(Message &message) {
  const Task task = TRY(decode_document<Task>("the task", task_version, message.text));
  if (task.operation == Operation::copy) return perform_copy(task, message.files);

  const auto backend = TRY(make_backend(task.node, task.board));
  Outcome outcome;
  if (task.operation == Operation::probe) {
    outcome.devices = TRY(backend->devices());
  } else if (task.operation == Operation::load) {
    const FileDescriptor file = TRY(open_bitstream(task.path));
    TRY(backend->load(task.part, file.get(), task.label));
  } else {
    TRY(backend->blank(task.part));
    TRY(backend->reset(task.part));
    TRY(backend->scrub(task.part));
  }
  return outcome;
}

}  // namespace

Result<BoardDevices> probe(const std::string &node, const Board &board) {
  return TRY(run({Operation::probe, node, board, whole_board, "", ""}, probe_timeout_s)).devices;
}

Status load(const std::string &node, const Board &board, Part part, const Path &file,
            const std::string &label) {
  TRY(run({Operation::load, node, board, part, file, label}, board.model.load_timeout_s));
  return {};
}

Status clean(const std::string &node, const Board &board, Part part) {
  TRY(run({Operation::clean, node, board, part, "", ""}, board.model.clean_timeout_s));
  return {};
}

Result<std::string> copy_open_file(int source, int destination) {
  const Task task{Operation::copy, "", {}, whole_board, "", ""};
  return TRY(run(task, copy_timeout_s, {destination, source})).sha256;
}

Result<std::string> copy_named_file(const Path &source, int destination) {
  const Task task{Operation::copy, "", {}, whole_board, source, ""};
  return TRY(run(task, copy_timeout_s, {destination})).sha256;
}

int serve() {
  // A worker that outlived the agent would drive a board behind the back of the next one.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  auto request = receive_message(STDIN_FILENO);
  // After the one request, the socket is readable only if the agent is gone already.
  if (!request || wait_readable(STDIN_FILENO, Clock::now())) return 1;
  const auto outcome = perform(*request);
  const Outcome reply = outcome ? *outcome : Outcome{outcome.error().message, {}, ""};
  return send_message(STDIN_FILENO, encode_document(task_version, reply)) ? 0 : 1;
}

}  // namespace worker
}  // namespace sfpga
