// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the node's history in a thread of its own, since its folder may be shared and can hang.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "records/history.h"
#include "sfpgad/extra_writer.h"

namespace sfpga {

// It is safe to call from many threads, and takes no other lock. As a source of the node's Extra it
// copies the orders that slurmctld has carried out.
class HistoryWriter : public ExtraSource {
 public:
  explicit HistoryWriter(Path folder);

  void note(const std::string &unit, const std::string &event, const std::string &detail = "");
  // Leaves out the jobs that stand for our own work.
  void note_job(const JobRun &job, std::uint32_t uid, const std::string &unit,
                const std::string &event, const std::string &design = "",
                const std::string &detail = "");

  // Ends the faults in the history that an earlier sfpgad, or card, has taken with it.
  void end_faults_except(const Strings &boards, const Outages &present);

  void add_to(ExtraUpdate &update) override { update.noted = noted_; }
  Clock::duration take(const Result<NodeRecord> &found) override;

 private:
  void add(UnitEvent event);
  void queue(std::function<Status()> work);
  void work_through_queue(const std::stop_token &stop);

  const Path folder_;
  std::int64_t noted_ = 0;  // Only the thread of the node's Extra uses it.
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::function<Status()>> waiting_;
  std::jthread thread_;
};

}  // namespace sfpga
