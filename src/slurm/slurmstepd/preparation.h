// SPDX-License-Identifier: GPL-2.0-or-later
// Has a job's units and slots made ready on this node, in a thread of its extern step.
//
// The extern step itself does not wait. slurmd waits for that step, and a slurmd that is restarted
// or reconfigured meanwhile forgets the job, and one that has to kill it holds up the whole node.
#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "confine/slot_users.h"
#include "model/design.h"
#include "process/process.h"
#include "protocol/client.h"
#include "records/allocation.h"
#include "records/node_report.h"
#include "slurm/node_setup.h"
#include "slurm/readiness.h"
#include "util/file.h"

namespace sfpga::slurm {

// A job's designs, with the user's files among them opened with that user's rights.
struct OpenedDesigns {
  Designs designs;  // Those that are read at the start have their files listed by now.
  std::vector<FileDescriptor> files;

  std::vector<int> descriptors() const { return transformed(files, &FileDescriptor::get); }
  bool are_found_here() const {
    return std::ranges::any_of(designs, &Design::is_known_only_on_node);
  }
};

// Opens the files in child processes that have become `user`. See user_file.cc.
Result<OpenedDesigns> open_designs(const Designs &designs, const Credentials &user,
                                   const std::stop_token &stop);

class Preparation {
 public:
  // `readiness` is the job's file, locked. Destroying this gives up on whatever is left to do.
  Preparation(const Allocation &allocation, std::string node, const NodeSetup &setup,
              const Credentials &user, FileDescriptor readiness, Path batch_mark);

  // Lets the thread begin. For --x11 slurmstepd first takes the user's id, in all its threads.
  void go_ahead();

 private:
  Status begin();
  Status close_units() const;
  void run(const std::stop_token &stop);
  Result<AgentReply> have_all_prepared(const std::stop_token &stop);
  Status become_slot_user();
  Status have_slots_prepared(const std::stop_token &stop);
  Result<AgentReply> have_units_prepared(const std::stop_token &stop);
  Result<AgentReply> claim(const Timeouts &timeouts);
  Status take_boards_out();
  void note_failure(const Error &error);
  void await_requeue(const std::stop_token &stop);
  Status await_other_nodes(const std::stop_token &stop);
  void watch_over_start(const std::stop_token &stop);
  void report();

  const Allocation allocation_;
  const std::string node_;
  const NodeSetup &setup_;
  const Credentials user_;
  const FileDescriptor readiness_;
  const Path batch_mark_;
  OpenedDesigns for_units_;
  OpenedDesigns for_slots_;
  Status begun_;
  NodeReport outcome_;
  bool outcome_is_due_ = false;
  std::optional<SlotUser> slot_user_;

  std::mutex mutex_;
  std::condition_variable_any may_go_changed_;
  bool may_go_ = false;
  std::jthread thread_;
};

}  // namespace sfpga::slurm
