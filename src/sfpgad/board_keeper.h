// SPDX-License-Identifier: GPL-2.0-or-later
// One board's life: claims, loads, and the cleaning between jobs.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "core/inventory.h"
#include "sfpgad/device_node.h"
#include "sfpgad/ledger.h"

namespace sfpga {

class BoardKeeper {
 public:
  BoardKeeper(std::string node, Board board, const Path &ledger_dir);

  // Finds the board's devices and creates their nodes.
  BoardDevices probe();
  // What an earlier agent found.
  void recall(const BoardDevices &devices);
  // Whether the last probe failed.
  bool is_lost();
  // What the owner of `part` can open, with any node that was deleted put back.
  Result<Strings> device_paths(Part part);

  std::vector<Owner> owners_overlapping(Part part);
  // Can be repeated. A part that its last job left dirty is closed, also to its new owner's
  // processes, until it is clean.
  Status claim(Part part, const Owner &owner);
  // Cleans a claimed part if it is not clean. Only then does it wait for the hardware.
  Status make_clean(Part part, const JobRun &job);
  Status load(Part part, const JobRun &job, const Path &file, const std::string &label);
  // Never waits for the hardware: a slow epilog would idle the whole node.
  void release(std::uint32_t job_id);

 private:
  Status check_held(Part part, const JobRun &job);
  std::optional<Part> cleaning_before(Part part);
  Status clean(Part part);
  void clean_released_parts(const std::stop_token &stop);

  const std::string node_;
  const Board board_;

  // Held for as long as the hardware works. Taken before `books_mutex_`, never after.
  std::mutex hardware_mutex_;

  std::mutex books_mutex_;
  Ledger ledger_;
  BoardDevices devices_;
  ClosedNodes closed_;
  bool cleaning_due_ = true;
  std::condition_variable_any cleaning_due_changed_;

  std::jthread cleaner_;
};

}  // namespace sfpga
