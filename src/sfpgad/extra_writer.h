// SPDX-License-Identifier: GPL-2.0-or-later
// The one thread of sfpgad that reads and writes the node's Extra. records/node_extra.h has the
// protocol.
//
// slurmctld cannot call a node, and another writer can undo a write. So the thread keeps looking at
// the node's record, soon after a change and then ever more seldom, and writes only if that
// differs.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "records/node_extra.h"
#include "sfpgad/log.h"
#include "util/clock.h"

namespace sfpga {

// A part of sfpgad that contributes to the Extra. Only the writer's thread calls it.
class ExtraSource {
 public:
  static constexpr Clock::duration longest_pause = std::chrono::minutes(5);

  virtual ~ExtraSource() = default;

  // Tells whether there is something new to say. It is asked again after until_next_news().
  virtual bool has_news() { return false; }
  virtual Clock::duration until_next_news() const { return longest_pause; }

  // These two are called around each look, for all sources. The second gets the record as it was
  // before the write, and gives how long the next look may be put off at most.
  virtual void add_to(ExtraUpdate &update) = 0;
  virtual Clock::duration take(const Result<NodeRecord> & /*found*/) { return longest_pause; }
};

// The writer is safe to call from many threads.
class ExtraWriter {
 public:
  using Exchange = std::function<Result<NodeRecord>(const ExtraUpdate &)>;

  explicit ExtraWriter(Exchange exchange) : exchange_(std::move(exchange)) {}

  // The sources must outlive the thread.
  std::jthread start(std::vector<ExtraSource *> sources);

  // Looks at once, and again within `pause`.
  void look_now(Clock::duration pause = ExtraSource::longest_pause);
  // Looks at once, and waits a few seconds for that. Tells whether slurmctld has the news.
  bool flush();

 private:
  struct Outcome {
    bool is_heard;
    Clock::duration longest_pause;
  };

  void run(const std::vector<ExtraSource *> &sources, const std::stop_token &stop);
  Outcome exchange(const std::vector<ExtraSource *> &sources);

  const Exchange exchange_;
  ErrorLog errors_{"cannot tell slurmctld of this node's FPGAs"};

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Clock::duration pause_ = std::chrono::seconds(2);
  std::uint64_t looks_asked_ = 0;
  std::uint64_t looks_done_ = 0;
  bool is_heard_ = false;  // The last look has reached slurmctld.
};

// Says what the boards have measured and counted.
class ReadingsSource : public ExtraSource {
 public:
  // With an interval of 0, the source only takes back what an earlier sfpgad has said.
  ReadingsSource(std::chrono::seconds interval, std::function<Readings()> read)
      : interval_(interval), read_(std::move(read)) {}

  bool has_news() override;
  Clock::duration until_next_news() const override;
  void add_to(ExtraUpdate &update) override { update.readings = readings_; }

 private:
  const std::chrono::seconds interval_;
  const std::function<Readings()> read_;
  Readings readings_;
  Clock::time_point next_turn_;
  Clock::time_point refresh_at_;
};

}  // namespace sfpga
