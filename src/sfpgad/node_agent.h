// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out the requests for one node.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>

#include "agent/protocol.h"
#include "bitstream/store.h"
#include "sfpgad/board_keeper.h"

namespace sfpga {

// Safe to call from many threads.
class NodeAgent {
 public:
  // Gives fpga.yaml as it is now, so that a new catalogue entry needs no restart.
  using ConfigSource = std::function<Result<Config>()>;

  // `node` must have boards in `config`.
  NodeAgent(const std::string &node, Config config, ConfigSource reread_config);

  // Publishes the inventory, and takes back the units of jobs that ended while no agent ran.
  Status start();
  Result<AgentReply> handle(const AgentRequest &request, const std::vector<FileDescriptor> &files,
                            pid_t caller);

 private:
  Status publish_inventory();
  Result<AgentReply> prepare(const AgentRequest &request, const std::vector<FileDescriptor> &files,
                             pid_t caller);
  bool make_way(const std::vector<Unit> &units, const Owner &owner);
  Status claim(const std::vector<Unit> &units, const Owner &owner);
  Result<std::vector<Path>> store_designs(const AgentRequest &request,
                                          const std::vector<FileDescriptor> &files);
  Result<Path> catalog_file(const std::string &name) const;
  void release(std::uint32_t job_id);
  void release_if_gone(const std::vector<Owner> &owners);
  void remove_unowned_files();

  const Config config_;
  const ConfigSource reread_config_;
  const Layout &layout_;
  const Path run_dir_;
  const Path ledger_dir_;
  const Store store_;
  std::deque<BoardKeeper> boards_;
  std::mutex inventory_mutex_;
  std::mutex claims_mutex_;  // Held while units change hands.
};

}  // namespace sfpga
