// SPDX-License-Identifier: GPL-2.0-or-later
// Puts the ports of this node's jobs on their channels, and takes them off again, however many
// tries that takes. Until then neither the channel nor the units go to another job.
#pragma once

#include <condition_variable>
#include <list>

#include "records/job_state.h"
#include "sfpgad/board/node_boards.h"
#include "sfpgad/channel/channel_records.h"
#include "sfpgad/hardware/worker.h"
#include "util/clock.h"

namespace sfpga {

// The channels are safe to call from many threads.
class NodeChannels {
 public:
  NodeChannels(const std::string &node, const Config &config, NodeBoards &boards);

  // Takes down what jobs that are not `running` have left. `states` are those of the ready jobs.
  void start(const std::vector<JobRun> &running, const std::vector<JobState> &states);

  // Tries once more to take down what ended jobs have left on these units or on this channel, and
  // waits for that. Fails if some of it is still there.
  Status await_clear(const Strings &units, Channel channel = no_channel);

  // Only notes the attachment. The job must hold its units, so that end() is yet to come.
  void open(const Attachment &attachment);
  // These two fail for a job that has ended.
  Status connect(const JobRun &job, const std::string &spec);
  Status disconnect(const JobRun &job);

  // Has the job's ports taken off their channel in the background.
  void end(std::uint32_t job_id);
  // Waits a moment for the job's channel to go down. If it has not, left_up() lists it.
  bool await_end(std::uint32_t job_id);

  // Asks the fabric about the ports of these units, and of those that are marked as unwired.
  void check_ports(const Strings &suspects = {});

  std::set<Channel> in_use();
  std::set<Channel> left_up();

 private:
  struct Entry {
    Attachment attachment;
    bool is_busy = false;  // Only the thread that has set this may change the entry.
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
