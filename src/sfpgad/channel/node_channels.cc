// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/channel/node_channels.h"

#include <future>

#include "protocol/request.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

using namespace std::chrono_literals;

// An epilog waits no longer for the fabric, since the node takes no job meanwhile.
constexpr Clock::duration moment = 2s;

Clock::duration pause_after(unsigned failures) {
  constexpr unsigned most_doublings = 6;
  return 1s * (1U << std::min(failures - 1, most_doublings));
}

// Succeeds without a fabric, since a site that has removed its fabric has taken the switch back.
Status run_if_any(worker::Operation operation, const worker::FabricContext &fabric,
                  const Attachment &attachment) {
  if (!fabric.settings.connects_ports()) return {};
  return worker::run_on_fabric(operation, fabric, attachment);
}

}  // namespace

NodeChannels::NodeChannels(const std::string &node, const Config &config, NodeBoards &boards)
    : boards_(boards),
      fabric_{node, config.fabric, work_folder(agent_dir(config, node))},
      // Bridges do not outlast a reboot, but a switch does.
      records_(config.state_dir / node / "channels", config.fabric.command.program.empty()
                                                         ? Durability::until_reboot
                                                         : Durability::on_disk) {}

void NodeChannels::start(const std::vector<JobRun> &running, const std::vector<JobState> &states) {
  for (const JobState &state : states) {
    if (state.network.members.empty()) continue;
    const Attachment attachment{state.job, state.uid, state.channel, state.network};
    log_if_failed(records_.save(attachment));
    open(attachment);
  }
  std::set<Channel> known = in_use();
  for (const Attachment &attachment : records_.load()) {
    open(attachment);
    known.insert(attachment.channel);
  }
  const std::scoped_lock lock(mutex_);
  for (Entry &entry : entries_) {
    if (!contains(running, entry.attachment.job)) entry.ended = Clock::now() - moment;
  }
  if (fabric_.settings.connects_ports())
    log_if_failed(within("cannot look for stale channels", worker::sweep(fabric_, known)));
  note_health();
  thread_ = std::jthread([this](const std::stop_token &stop) {
    while (!stop.stop_requested()) log_if_thrown([&] { take_down_ended(stop); });
  });
}

Status NodeChannels::await_clear(const Strings &units, Channel channel) {
  const auto is_in_the_way = [&](const Entry &entry) {
    return entry.ended && (entry.attachment.channel == channel ||
                           std::ranges::any_of(
                               units, [&](const std::string &unit) { return is_on(entry, unit); }));
  };
  Lock lock(mutex_);
  std::map<const Entry *, unsigned> failures_before;
  for (Entry &entry : entries_) {
    if (!is_in_the_way(entry)) continue;
    failures_before[&entry] = entry.failures;
    entry.next_try = {};
  }
  changed_.notify_all();
  changed_.wait(lock, [&] {
    return std::ranges::none_of(entries_, [&](const Entry &entry) {
      return is_in_the_way(entry) && entry.failures == failures_before[&entry];
    });
  });
  const auto left = std::ranges::find_if(entries_, is_in_the_way);
  return left == entries_.end() ? Status{} : fail("{}", left->error);
}

void NodeChannels::open(const Attachment &attachment) {
  const std::scoped_lock lock(mutex_);
  const auto is_its = [&](const Entry &entry) { return entry.attachment.job == attachment.job; };
  if (std::ranges::none_of(entries_, is_its)) entries_.emplace_back().attachment = attachment;
}

Status NodeChannels::connect(const JobRun &job, const std::string &spec) {
  return work_on(job, [&](Attachment &attachment) -> Status {
    attachment.network.spec = spec;
    TRY(as_node_fault(records_.save(attachment)));
    if (!fabric_.settings.connects_ports())
      return fail("the fpga.yaml that sfpgad has read has no fabric; restart sfpgad");
    return within(fmt::format("cannot connect channel {}", attachment.channel),
                  worker::run_on_fabric(worker::Operation::connect, fabric_, attachment));
  });
}

Status NodeChannels::disconnect(const JobRun &job) {
  return work_on(job, [&](Attachment &attachment) -> Status {
    if (!fabric_.settings.connects_ports()) return {};
    TRY(within(fmt::format("cannot disconnect channel {}", attachment.channel),
               worker::run_on_fabric(worker::Operation::disconnect, fabric_, attachment)));
    log_if_failed(worker::tidy(fabric_));
    attachment.network.spec = no_links;
    return records_.save(attachment);
  });
}

Status NodeChannels::work_on(const JobRun &job, const Work &work) {
  Lock lock(mutex_);
  auto entry = entries_.end();
  changed_.wait(lock, [&] {
    entry = std::ranges::find_if(
        entries_, [&job](const Entry &one) { return one.attachment.job == job && !one.ended; });
    return entry == entries_.end() || !entry->is_busy;
  });
  if (entry == entries_.end()) return fail("job {} has ended", job.id);
  entry->is_busy = true;
  Attachment attachment = entry->attachment;
  lock.unlock();
  Status done = fail("it broke off");
  log_if_thrown([&] { done = work(attachment); });
  lock.lock();
  entry->attachment = std::move(attachment);
  entry->is_busy = false;
  changed_.notify_all();
  return done;
}

void NodeChannels::end(std::uint32_t job_id) {
  const std::scoped_lock lock(mutex_);
  for (Entry &entry : entries_) {
    if (entry.attachment.job.id == job_id && !entry.ended) entry.ended = Clock::now();
  }
  changed_.notify_all();
}

bool NodeChannels::await_end(std::uint32_t job_id) {
  const auto is_its = [job_id](const Entry &entry) { return entry.attachment.job.id == job_id; };
  Lock lock(mutex_);
  changed_.wait_for(lock, moment, [&] {
    return std::ranges::none_of(
        entries_, [&](const Entry &entry) { return is_its(entry) && entry.failures == 0; });
  });
  return std::ranges::none_of(entries_, is_its);
}

void NodeChannels::check_ports(const Strings &suspects) {
  for (LocalBoard &local : boards_) {
    const Board &board = local.board();
    for (const Part part : covered_parts(whole_board, region_count(board))) {
      const MemberUnit unit{unit_name(board, part), board.address, port_count(board.model, part)};
      if (!contains(suspects, unit.name) && !local.health().has(part, FaultKind::unwired)) continue;
      Attachment alone;
      alone.network.members = {{fabric_.node, {unit}}};
      const Status found = within("its ports cannot be connected",
                                  run_if_any(worker::Operation::check_ports, fabric_, alone));
      local.health().set_or_clear(part, FaultKind::unwired, error_of(found));
    }
  }
}

std::set<Channel> NodeChannels::in_use() {
  const std::scoped_lock lock(mutex_);
  std::set<Channel> channels;
  for (const Entry &entry : entries_) channels.insert(entry.attachment.channel);
  return channels;
}

std::set<Channel> NodeChannels::left_up() {
  const std::scoped_lock lock(mutex_);
  std::set<Channel> channels;
  for (const Entry &entry : entries_) {
    if (entry.ended && (entry.failures > 0 || Clock::now() - *entry.ended >= moment))
      channels.insert(entry.attachment.channel);
  }
  return channels;
}

// A damaged record does not tell which units it was about, so it counts for all of them.
bool NodeChannels::is_on(const Entry &entry, const std::string &unit) const {
  const Strings units = entry.attachment.network.units_on(fabric_.node);
  return units.empty() || std::ranges::any_of(units, std::bind_front(unit_names_overlap, unit));
}

// Each teardown has a thread, so that one that hangs holds up no other.
void NodeChannels::take_down_ended(const std::stop_token &stop) {
  std::list<std::future<void>> threads;  // They are joined after the lock is given up.
  Lock lock(mutex_);
  const auto is_due = [](const Entry &entry) {
    return entry.ended && !entry.is_busy && Clock::now() >= entry.next_try;
  };
  while (!stop.stop_requested()) {
    std::erase_if(threads, [](const auto &thread) {
      return thread.wait_for(0s) == std::future_status::ready;
    });
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (!is_due(*entry)) continue;
      threads.push_back(std::async(std::launch::async, [this, entry] { take_down(entry); }));
      entry->is_busy = true;
    }
    changed_.wait_for(lock, stop, 1s, [&] { return std::ranges::any_of(entries_, is_due); });
  }
}

void NodeChannels::take_down(std::list<Entry>::iterator entry) {
  const Attachment &attachment = entry->attachment;
  Status done = fail("it broke off");
  log_if_thrown([&] {
    done = run_if_any(worker::Operation::disconnect, fabric_, attachment);
    if (done) log_if_failed(records_.remove(attachment));
  });
  Lock lock(mutex_);
  if (done) {
    log_line("job {}: channel {} is down", attachment.job.id, attachment.channel);
    entries_.erase(entry);
  } else {
    entry->error = fmt::format("channel {} cannot be taken down: {}", attachment.channel,
                               done.error().message);
    entry->next_try = Clock::now() + pause_after(++entry->failures);
    entry->is_busy = false;
  }
  note_health();
  changed_.notify_all();
  lock.unlock();
  if (done) log_if_failed(worker::tidy(fabric_));
}

// The caller holds `mutex_`.
void NodeChannels::note_health() {
  for (LocalBoard &local : boards_) {
    const Board &board = local.board();
    for (const Part part : covered_parts(whole_board, region_count(board))) {
      const auto left = std::ranges::find_if(entries_, [&](const Entry &entry) {
        const Strings units = entry.attachment.network.units_on(fabric_.node);
        return entry.ended &&
               (units.empty() ? part == whole_board : contains(units, unit_name(board, part)));
      });
      if (left == entries_.end()) {
        local.health().clear(part, FaultKind::connected);
      } else if (left->failures > 0) {
        local.health().set(part, FaultKind::connected, left->error);
      }
    }
  }
}

}  // namespace sfpga
