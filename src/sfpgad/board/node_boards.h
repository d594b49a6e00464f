// SPDX-License-Identifier: GPL-2.0-or-later
// A node's boards, and the inventory of their devices that slurmd and the steps go by.
#pragma once

#include <deque>
#include <mutex>

#include "config/config.h"
#include "sfpgad/board/local_board.h"

namespace sfpga {

class NodeBoards {
 public:
  // `node` must have boards in `config`, which must outlive this.
  NodeBoards(const std::string &node, const Config &config);

  // Publishes the first inventory.
  Status start();
  // Probes every board, since one that is renumbered can take another's numbers.
  Status publish_inventory();
  // Call this regularly, since drivers renumber devices, and udev opens them, without telling us.
  Status keep_inventory_true();

  // Gives one outage for each unit that is unhealthy.
  Outages faults();
  ReadingsByBoard readings();
  HistoryWriter &history() { return history_; }

  Result<std::vector<Unit>> find_units(const Strings &names) const;
  LocalBoard &of(const Unit &unit) { return boards_.at(unit.board); }
  LocalBoard &at(std::size_t board) { return boards_.at(board); }
  std::size_t size() const { return boards_.size(); }
  auto begin() { return boards_.begin(); }
  auto end() { return boards_.end(); }

 private:
  using Paths = std::map<std::string, Strings>;  // The key is the address of the devices' board.

  void remember_paths();
  bool seal_unlisted_devices();
  void follow_changes();
  DeviceNodes devices_to_clear(std::size_t board, Part part);

  const Layout &layout_;
  const Path agent_dir_;
  const Path state_dir_;
  const bool hides_devices_;
  std::mutex inventory_mutex_;
  Paths paths_;
  Inventory published_;
  Inventory viewed_;  // Running steps may have been shown these boards.
  bool are_views_current_ = true;
  ErrorLog view_errors_{"cannot update the devices of running steps"};
  // These devices have been there ever since the node's steps began to be confined.
  std::optional<DeviceNodes> original_devices_;
  DeviceAccess access_;
  HistoryWriter history_;
  std::deque<LocalBoard> boards_;
};

}  // namespace sfpga
