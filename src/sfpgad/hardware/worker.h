// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that touches hardware or a user's file. Each call runs in a fresh process
// (`sfpgad --worker`) under a timeout, so a hang or a crash there costs one operation.
#pragma once

#include <string>

#include "backend/backend.h"
#include "config/config.h"
#include "fabric/fabric.h"
#include "sfpgad/hardware/staging.h"

namespace sfpga::worker {

inline constexpr std::string_view option = "--worker";
inline constexpr unsigned probe_timeout_s = 20;

Result<BoardState> probe(const BoardContext &board);
Result<ExtraDevices> find_extra_devices(const BoardContext &board);
Status check(const BoardContext &board, const Loads &loads, const std::string &label);
// This checks them first too.
Status load(const BoardContext &board, const Loads &loads, const std::string &label);
Status reset(const BoardContext &board, Part part);
// Blanks, resets and scrubs, once no user's process has one of `nodes` open.
Status clean(const BoardContext &board, Part part, const DeviceNodes &nodes);
// Likewise, but it does not blank.
Status clean_around_design(const BoardContext &board, Part part, const DeviceNodes &nodes);
// Binds its driver again, once no user's process has one of `nodes` open.
Status rebind(const BoardContext &board, InUse in_use, const DeviceNodes &nodes);
// `shell` is what it must have again, or empty.
Status restore(const BoardContext &board, const Strings &shell, const DeviceNodes &nodes);
// Gives what it printed.
Result<std::string> run_action(const SiteAction &action, const Fields &fields);

struct FabricContext {
  std::string node;
  FabricSettings settings;
  Path work_dir;  // For root alone.
};

Status connect(const FabricContext &fabric, const Attachment &attachment);
Status disconnect(const FabricContext &fabric, const Attachment &attachment);
Status check(const FabricContext &fabric, const Attachment &attachment);
Status sweep(const FabricContext &fabric, const std::set<Channel> &in_use);

Result<Design> stage(const StagingOrder &order, const std::vector<int> &files);
Status refresh_views(const Path &agent_dir, const Inventory &before, const Inventory &now);

// The child's side: serves the one request on standard input.
int serve();

}  // namespace sfpga::worker
