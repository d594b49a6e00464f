// SPDX-License-Identifier: GPL-2.0-or-later
// Runs everything that touches hardware, a fabric or a user's file. Each call has a process to
// itself (`sfpgad --worker`) and a timeout, so a hang or a crash there costs one operation. That
// process may serve the next call too, so an operation that succeeds must leave it as it was.
#pragma once

#include <set>

#include "backend/backend.h"
#include "config/config.h"
#include "fabric/fabric.h"
#include "sfpgad/hardware/staging.h"

namespace sfpga::worker {

inline constexpr std::string_view option = "--worker";
inline constexpr unsigned probe_timeout_s = 20;

// Each of these is a row of the table in worker.cc.
enum class Operation {
  probe,
  find_extra_devices,
  check,
  load,
  reset,
  clean,
  clean_around_design,
  switch_shell,
  rebind,
  begin_restore,
  end_restore,
  connect,
  disconnect,
  check_ports,
  tidy,
  sweep,
  run_action,
  stage,
  refresh_views,
};

// The arguments of an operation on a board. Each operation reads those that it needs.
struct BoardTask {
  Part part = whole_board;
  DeviceNodes devices = {};  // Users' processes that have one of these open are killed first.
  Loads loads = {};
  std::string label = {};
  InUse in_use = InUse::no;
  Strings shell = {};
  Strings extra_devices = {};
  ShellChoice new_shell = {};
  RiskyReads reads = RiskyReads::never;
};

Result<BoardState> probe(const BoardContext &board, RiskyReads reads);
Result<ExtraDevices> find_extra_devices(const BoardContext &board);
Status run_on_board(Operation operation, const BoardContext &board, const BoardTask &task,
                    unsigned timeout_s);

struct FabricContext {
  std::string node;
  FabricSettings settings;
  Path work_dir;  // Only root can enter this folder.
};
Status run_on_fabric(Operation operation, const FabricContext &fabric,
                     const Attachment &attachment);
Status tidy(const FabricContext &fabric);
// Removes what the fabric has of any channel but those `in_use`.
Status sweep(const FabricContext &fabric, const std::set<Channel> &in_use);

// Gives what the action printed.
Result<std::string> run_action(const SiteAction &action, const Fields &fields);

Result<Design> stage(const StagingOrder &order, const std::vector<int> &files);

Status refresh_views(const Path &agent_dir, const Inventory &before, const Inventory &now);

// Runs in the child, and serves the requests on its standard input.
int serve();

}  // namespace sfpga::worker
