// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/history_writer.h"

#include "model/design.h"
#include "sfpgad/board/ledger.h"

namespace sfpga {

HistoryWriter::HistoryWriter(Path folder)
    : folder_(std::move(folder)), thread_([this](const std::stop_token &stop) {
        log_if_thrown([&] { work_through_queue(stop); });
      }) {}

void HistoryWriter::note(const std::string &unit, const std::string &event,
                         const std::string &detail) {
  add({now_ms(), unit, event, detail});
}

// The user goes by number, since a name service can hang too.
void HistoryWriter::note_job(const JobRun &job, std::uint32_t uid, const std::string &unit,
                             const std::string &event, const std::string &design,
                             const std::string &detail) {
  if (!is_internal_job(job))
    add({now_ms(), unit, event, detail, job.id, std::to_string(uid), design});
}

Clock::duration HistoryWriter::take(const Result<NodeRecord> &found) {
  Clock::duration pause = longest_pause;
  for (const DrainOrder &order : found ? found->extra.past_orders : std::vector<DrainOrder>{}) {
    if (order.time_ms <= noted_) continue;
    for (const UnitEvent &event : events_of(order)) {
      if (is_plain_name(event.unit)) add(event);
    }
    noted_ = order.time_ms;
    pause = std::chrono::seconds(2);
  }
  return pause;
}

void HistoryWriter::end_faults_except(const Strings &boards, const Outages &present) {
  queue([this, boards, present, now = now_ms()]() -> Status {
    std::set<std::string> faulty;
    for (const std::string &board : boards) {
      for (const UnitEvent &event : TRY(read_history(folder_, board, Topic::service))) {
        if (event.event == unit_event::fault) faulty.insert(event.unit);
        if (event.event == unit_event::recover) faulty.erase(event.unit);
      }
    }
    for (const std::string &unit : faulty) {
      if (is_plain_name(unit) && !contains(present, unit, &Outage::unit))
        TRY(add_to_history(folder_, {now, unit, unit_event::recover}));
    }
    return {};
  });
}

void HistoryWriter::add(UnitEvent event) {
  queue([this, event = std::move(event)] { return add_to_history(folder_, event); });
}

void HistoryWriter::queue(std::function<Status()> work) {
  constexpr std::size_t most_waiting = 10000;
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() == most_waiting) waiting_.pop_front();
  waiting_.push_back(std::move(work));
  has_work_.notify_one();
}

void HistoryWriter::work_through_queue(const std::stop_token &stop) {
  ErrorLog errors("the history of the units has a gap");
  errors.note(make_directories(folder_, 0755));
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
    const auto due = std::exchange(waiting_, {});
    lock.unlock();
    for (const auto &work : due) errors.note(work());
    lock.lock();
  }
}

}  // namespace sfpga
