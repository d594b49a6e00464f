// SPDX-License-Identifier: GPL-2.0-or-later
// Puts the ports of this node's jobs on their channels, and takes them off again, however many
// tries that takes. Until then neither the channel nor the units go to another job.
#pragma once

#include <condition_variable>
#include <future>
#include <list>

#include "process/message.h"
#include "records/job_state.h"
#include "sfpgad/board/node_boards.h"
#include "sfpgad/channel/channel_records.h"
#include "sfpgad/hardware/worker.h"

namespace sfpga {

// Safe to call from many threads.
class NodeChannels {
 public:
  NodeChannels(const std::string &node, const Config &config, NodeBoards &boards);

  // Takes down what any other job has left. `states` are of those that are ready.
  void start(const std::vector<JobRun> &running, const std::vector<JobState> &states);

  // Has what ended jobs have left on these units, or on this channel, tried once more and waits for
  // that. Fails if some of it is still there.
  Status await_clear(const Strings &units, Channel channel = no_channel);

  // For a job that holds its units, so that its end() is yet to come. It touches nothing.
  void open(const Attachment &attachment);
  // These two fail for a job that has ended.
  Status connect(const JobRun &job, const std::string &spec);
  Status disconnect(const JobRun &job);

  // Its ports are taken off in the background.
  void end(std::uint32_t job_id);
  // Waits a moment. If that is not enough, its channel is among those that are left_up().
  bool await_end(std::uint32_t job_id);

  // Asks the fabric about the ports of these units, and of those that are out of service for
  // theirs.
  void check_ports(const Strings &suspects = {});

  std::set<Channel> in_use();
  std::set<Channel> left_up();

 private:
  struct Entry {
    Attachment attachment;
    bool is_busy = false;  // The fabric is working on it, and only that thread may change it.
    std::optional<Clock::time_point> ended;
    Clock::time_point next_try;
    unsigned failures = 0;
    std::string error;
  };
  using Lock = std::unique_lock<std::mutex>;
  using Work = std::function<Status(Attachment &)>;

  Status work_on(const JobRun &job, const Work &work);
  bool is_on(const Entry &entry, const std::string &unit) const;
  void take_down_ended(const std::stop_token &stop);
  void take_down(std::list<Entry>::iterator entry);
  void note_health();

  NodeBoards &boards_;
  const worker::FabricContext fabric_;
  const ChannelRecords records_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Entry> entries_;
  std::jthread thread_;
};

}  // namespace sfpga
