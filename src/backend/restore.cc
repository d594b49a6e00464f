// SPDX-License-Identifier: GPL-2.0-or-later
// Brings back a board whose owner has replaced more than a design: by JTAG, or by a site's action.
#include "backend/operations.h"

#include <chrono>
#include <thread>

#include "backend/sysfs.h"
#include "process/program.h"

namespace sfpga {
namespace {

bool is_on_pci_bus(const Board &board) {
  return !board.model.can.is_emulated && pci_address(board.address);
}

Path function_of(const Board &board) {
  return Path(board.model.host.sysfs) / "bus/pci/devices" / board.address;
}

// Without hot-plug the kernel keeps the functions of a card that has gone, and their drivers.
Status leave_bus(const Board &board) {
  const HostDirs &host = board.model.host;
  const Path function = function_of(board);
  std::vector<Path> functions = sysfs::related_functions(host, function);
  // The user function goes first, as its driver talks to the management function's.
  functions.insert(functions.begin(), function);
  for (const Path &one : functions) {
    if (path_exists(one / "remove")) TRY(sysfs::write(one / "remove", "1"));
  }
  return {};
}

// Rescans only the board's own bus, so that nothing which root has removed elsewhere comes back.
Status scan_bus(const Board &board) {
  const Path sysfs = board.model.host.sysfs;
  const Path own =
      sysfs / "class/pci_bus" / board.address.substr(0, board.address.rfind(':')) / "rescan";
  return sysfs::write(path_exists(own) ? own : sysfs / "bus/pci/rescan", "1");
}

}  // namespace

bool may_need_restoring(const BoardContext &board) {
  return !board.board.model.restore.empty() || !board.board.extra_devices_on(board.node).empty();
}

Status check_is_itself(const Result<BoardState> &state, const Model &model,
                       const Strings &expected) {
  if (!state) return Failure(state.error());
  if (!state->devices.error.empty()) return fail("{}", state->devices.error);
  if (!expected.empty() && state->shell.names != expected) {
    return fail("it has the shell {}, and had {} before its last job",
                quote(join(state->shell.names, ", ")), quote(join(expected, ", ")));
  }
  return check_declared_shell(model, state->shell);
}

Status begin_restoring(const BoardContext &board) {
  const Model &model = board.board.model;
  // Virtual functions would not come back by themselves, so a card that still answers keeps them.
  // It still leaves for the site's program, since JTAG into a card on the bus can reboot the host.
  const bool may_stay = model.restore.empty() && path_exists(function_of(board.board) / "virtfn0");
  if (is_on_pci_bus(board.board) &&
      !(may_stay && check_is_itself(make_backend(board)->probe(), model, {}))) {
    TRY(make_backend(board)->vacate());
    TRY(leave_bus(board.board));
  }
  if (!model.restore.empty()) TRY(run_site_program(model.restore, board_fields(board)));
  return {};
}

Status end_restoring(const BoardContext &board, const Strings &expected) {
  const Model &model = board.board.model;
  const auto give_up =
      std::chrono::steady_clock::now() + std::chrono::seconds(model.clean_timeout_s / 4);
  for (;;) {
    if (is_on_pci_bus(board.board)) TRY(scan_bus(board.board));
    Status is_back = check_is_itself(make_backend(board)->probe(), model, expected);
    if (is_back || std::chrono::steady_clock::now() >= give_up) return is_back;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
}

}  // namespace sfpga
