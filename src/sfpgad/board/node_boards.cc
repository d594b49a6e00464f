// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/board/node_boards.h"

#include <fcntl.h>

#include <future>

#include "confine/device_view.h"
#include "protocol/request.h"
#include "sfpgad/board/device_node.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/log.h"
#include "util/document.h"

namespace sfpga {
namespace {

constexpr unsigned paths_version = 1;

// The last known devices of a lost board may be another board's by now.
void drop_reused_devices(Inventory &inventory) {
  DeviceNodes in_use;
  for (const BoardDevices &board : inventory) {
    if (board.error.empty()) append(in_use, board.all());
  }
  const auto is_reused = [&in_use](const DeviceNode &node) {
    return std::ranges::any_of(in_use, [&node](const DeviceNode &other) {
      return other.path == node.path || has_same_numbers(other, node);
    });
  };
  for (BoardDevices &board : inventory) {
    if (board.error.empty()) continue;
    std::erase_if(board.whole, is_reused);
    std::erase_if(board.management, is_reused);
    std::erase_if(board.for_runtime, is_reused);
    std::erase_if(board.extra.nodes, is_reused);
    for (DeviceNodes &region : board.regions) std::erase_if(region, is_reused);
    for (auto &[part, ports] : board.ports) std::erase_if(ports, is_reused);
  }
}

// Two boards' entries can name one device. Neither board gets it, unless it is that board's own.
void close_contested_extras(Inventory &inventory) {
  const Inventory listed = inventory;
  Strings closed;
  for (std::size_t index = 0; index < inventory.size(); ++index) {
    BoardDevices &board = inventory[index];
    Strings others_own;
    Strings others_extra;
    for (std::size_t other = 0; other < listed.size(); ++other) {
      if (other == index) continue;
      append(others_own, paths_of(listed[other].on_card(whole_board)));
      append(others_own, paths_of(listed[other].management));
      append(others_own, paths_of(listed[other].for_runtime));
      append(others_extra, paths_of(listed[other].extra.nodes));
    }
    std::erase_if(board.extra.nodes, [&](const DeviceNode &node) {
      const bool is_anothers = contains(others_own, node.path);
      if (!is_anothers && !contains(others_extra, node.path)) return false;
      board.extra.missing.push_back(quote(node.path) + ", which another board has too");
      if (!is_anothers && !contains(closed, node.path)) board.management.push_back(node);
      closed.push_back(node.path);
      return true;
    });
  }
}

}  // namespace

NodeBoards::NodeBoards(const std::string &node, const Config &config)
    : layout_(*config.layout_of(node)),
      agent_dir_(agent_dir(config, node)),
      state_dir_(config.state_dir / node),
      hides_devices_(config.hide_devices),
      published_(unprobed_inventory(layout_.boards())),
      access_(node, layout_.boards().size()),
      history_(config.history_dir / node) {
  for (const Board &board : layout_.boards()) {
    const std::size_t index = boards_.size();
    BoardContext context{node, board, work_folder(agent_dir_) / board.name};
    context.board.model.host = board.model.host.on_node(node);
    context.addresses = transformed(layout_.boards(), &Board::address);
    boards_.emplace_back(
        std::move(context),
        LocalBoard::Node{state_dir_, access_, history_, index,
                         [this] { log_if_failed(publish_inventory()); },
                         [this, index](Part part) { return devices_to_clear(index, part); }});
  }
}

Status NodeBoards::start() {
  for (const char *folder : {"ledger", "faults"}) TRY(make_directories(state_dir_ / folder, 0700));
  TRY(make_file_cover(agent_dir_));
  history_.end_faults_except(transformed(layout_.boards(), &Board::name), faults());
  // A board that does not answer now must keep the devices by which jobs are kept from it.
  const auto last = read_inventory(inventory_file(agent_dir_), published_);
  viewed_ = published_ = last.value_or(published_);
  // The devices' paths outlast a reboot too. A damaged file counts as an empty one.
  const Path file = state_dir_ / "device-paths";
  paths_ = decode_document<Paths>(file.native(), paths_version, read_file(file).value_or(""))
               .value_or(Paths{});
  for (std::size_t index = 0; index < boards_.size(); ++index) {
    LocalBoard &board = boards_[index];
    board.files().recall(published_[index], paths_[board.board().address]);
  }
  if (last) original_devices_ = all_devices(*last);
  TRY(publish_inventory());
  // Our udev rules look for this file, and then leave a new device to root from its first moment.
  const Path sign = agent_dir_.parent_path() / "seals-new-nodes";
  if (!hides_devices_) return remove_tree(sign);
  for (LocalBoard &board : boards_) board.files().seal_new_devices();
  TRY(open_file(sign, O_WRONLY | O_CREAT, 0600));
  return {};
}

Status NodeBoards::publish_inventory() {
  const std::scoped_lock lock(inventory_mutex_);
  access_.forget_rules();  // slurmd asks for an inventory whenever it starts.
  std::vector<std::future<Result<BoardState>>> probes;
  for (LocalBoard &board : boards_) {
    probes.push_back(std::async(std::launch::async, [&board] { return board.prober().probe(); }));
  }
  probes.clear();
  Inventory inventory;
  for (LocalBoard &board : boards_) inventory.push_back(board.files().begin_publishing());
  const Inventory found = inventory;
  drop_reused_devices(inventory);
  close_contested_extras(inventory);
  TRY(replace_file(inventory_file(agent_dir_), encode_inventory(inventory), 0644,
                   Durability::until_reboot));
  published_ = std::move(inventory);
  remember_paths();
  follow_changes();
  for (std::size_t board = 0; board < boards_.size(); ++board)
    boards_[board].files().note_published(found[board]);
  return {};
}

Status NodeBoards::keep_inventory_true() {
  {
    const std::scoped_lock lock(inventory_mutex_);
    follow_changes();
    if (!seal_unlisted_devices() && is_current(published_)) return {};
  }
  return publish_inventory();
}

void NodeBoards::remember_paths() {
  const Paths before = paths_;
  for (const BoardDevices &board : published_) {
    if (!board.error.empty()) continue;
    paths_[board.address] = paths_of(board.on_card(whole_board));
    append(paths_[board.address], paths_of(board.management));
  }
  if (paths_ == before) return;
  log_if_failed(replace_file(state_dir_ / "device-paths", encode_document(paths_version, paths_),
                             0600, Durability::on_disk));
}

// Seals them at once, since the probes for a new inventory can hang. Tells whether there are any.
bool NodeBoards::seal_unlisted_devices() {
  const Strings listed = paths_of(all_devices(published_));
  bool has_any = false;
  for (LocalBoard &board : boards_) {
    for (const DeviceNode &node : board.files().unlisted_devices()) {
      has_any = true;
      if (hides_devices_ && !contains(listed, node.path)) log_if_failed(seal_device_node(node));
    }
  }
  return has_any;
}

// A running step's cgroup knows only the numbers of its start, so it would let the step open a new
// device node. Such a device is left to root, and its owner uses the copy in its own view.
void NodeBoards::follow_changes() {
  const DeviceNodes nodes = all_devices(published_);
  if (!original_devices_) original_devices_ = nodes;
  std::erase_if(*original_devices_,
                [&nodes](const DeviceNode &node) { return !contains(nodes, node); });
  for (const DeviceNode &node : hides_devices_ ? nodes : DeviceNodes{}) {
    if (!contains(*original_devices_, node)) log_if_failed(seal_device_node(node));
  }
  if (are_views_current_ && viewed_ == published_) return;
  const Status refreshed = worker::refresh_views(agent_dir_, viewed_, published_);
  view_errors_.note(refreshed);
  are_views_current_ = refreshed.has_value();
  if (refreshed) {
    viewed_ = published_;
  } else {
    append(viewed_,
           filtered(published_, [this](const auto &board) { return !contains(viewed_, board); }));
  }
}

// Reads the inventory from its file, since `inventory_mutex_` can wait for another board's probe.
DeviceNodes NodeBoards::devices_to_clear(std::size_t board, Part part) {
  const auto published = [this] {
    return published_inventory(agent_dir_, unprobed_inventory(layout_.boards()));
  };
  Inventory inventory = published();
  if (!is_current({inventory[board]})) {
    log_if_failed(publish_inventory());
    inventory = published();
  }
  // Under numbers that are out of date, another job's processes could be killed.
  return is_current({inventory[board]}) ? exclusive_devices(inventory, board, part) : DeviceNodes{};
}

Outages NodeBoards::faults() {
  return flattened(boards_, [](LocalBoard &board) { return board.health().faults(); });
}

ReadingsByBoard NodeBoards::readings() {
  ReadingsByBoard readings;
  for (LocalBoard &board : boards_) readings[board.board().name] = board.metrics().read();
  return readings;
}

Result<std::vector<Unit>> NodeBoards::find_units(const Strings &names) const {
  std::vector<Unit> units;
  for (const std::string &name : names) {
    const Unit *unit = layout_.find_unit(name);
    if (unit == nullptr)
      return fail("the fpga.yaml that sfpgad has read gives this node no unit {}", quote(name));
    if (std::ranges::count(names, name) > 1) return fail("{} is named twice", name);
    units.push_back(*unit);
  }
  return units;
}

}  // namespace sfpga
