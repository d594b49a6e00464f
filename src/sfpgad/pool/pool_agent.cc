// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/pool/pool_agent.h"

#include "protocol/client.h"
#include "sfpgad/hardware/leftovers.h"

#include "sfpgad/log.h"

namespace sfpga {
namespace {

using namespace std::chrono_literals;

// slurmctld cannot call us, so we look at the node's record: soon after a job or a chore, and then
// ever more seldom. A watcher stands in for other nodes, and so keeps looking. So does a node
// whose jobs have slots, in case it is set down.
constexpr Clock::duration soonest = 200ms;
constexpr Clock::duration when_busy = 1s;
constexpr Clock::duration as_watcher = 2s;
constexpr Clock::duration latest = 60s;

constexpr Clock::duration beat_interval = 10s;
// These take longer than the five seconds within which Slurm saves a job's start.
constexpr unsigned enough_tellings = 15;

}  // namespace

PoolAgent::PoolAgent(const std::string &node, Config config, std::function<Config()> current_config,
                     Exchange exchange)
    : config_(std::move(config)),
      agent_dir_(agent_dir(config_, node)),
      current_config_(std::move(current_config)),
      exchange_(std::move(exchange)),
      work_(node, config_),
      watch_(node, config_, work_) {}

Status PoolAgent::start() {
  TRY(work_.start());
  thread_ = std::jthread([this](const std::stop_token &stop) { run(stop); });
  user_watch_ = std::jthread([this](const std::stop_token &stop) { watch_users(stop); });
  return {};
}

bool PoolAgent::serves(const AgentRequest &request) {
  return request.action == action::prepare_slots || request.action == action::expect_leases;
}

Result<AgentReply> PoolAgent::handle(const AgentRequest &request, std::vector<FileDescriptor> files,
                                     pid_t caller) {
  if (request.action == action::expect_leases) {
    nudge();
    return AgentReply{};
  }
  const ProcessIdentity extern_step = TRY(identify_process(caller));
  {
    const std::scoped_lock lock(mutex_);
    for (const Slot &slot : request.grant.slots) uses_[slot.name] = {extern_step};
  }
  nudge();
  return work_.prepare(request, std::move(files), extern_step,
                       request.designs.empty() ? config_ : current_config_());
}

void PoolAgent::nudge() {
  const std::scoped_lock lock(mutex_);
  is_nudged_ = true;
  nudged_.notify_all();
}

// For the jobs whose epilog does not come, or has failed.
void PoolAgent::watch_users(const std::stop_token &stop) {
  bool had_users = false;
  do {
    log_if_thrown([&] {
      const std::vector<SlotUser> users = slot_users(agent_dir_);
      if (std::exchange(had_users, !users.empty()) != !users.empty()) nudge();
      for (const SlotUser &user : users) {
        if (user.is_stuck || (!is_alive(user.extern_step) && !has_living_step(user.cgroup)))
          release(user);
      }
    });
  } while (pause_for(2s, stop));
}

void PoolAgent::release(const SlotUser &user) {
  const Status released = release_slot_user({}, agent_dir_, user.job);
  if (!user.is_stuck) log_if_failed(released);
}

PoolStatus PoolAgent::gather(const std::vector<SlotUser> &users) {
  PoolStatus status{watch_.lost(), {}};
  for (const SlotUser &user : users) {
    for (const Slot &slot : user.is_stuck ? user.slots : std::vector<Slot>{})
      status.stuck.push_back(slot.name);
  }
  for (const auto &entry : attempts_) status.replies.push_back(entry.second.reply);
  if (!status.lost.empty())
    status.beat = 1 + static_cast<std::uint64_t>(Clock::now().time_since_epoch() / beat_interval);
  status.busy = work_.busy_slots();
  const std::scoped_lock lock(mutex_);
  std::erase_if(uses_, [](const auto &entry) { return !is_alive(entry.second.extern_step); });
  for (const auto &[slot, use] : uses_) {
    if (use.tellings < enough_tellings && !contains(status.busy, slot)) status.busy.push_back(slot);
  }
  std::ranges::sort(status.busy);
  return status;
}

// Also by a job that slurmctld has given up or forgotten.
bool PoolAgent::is_in_use(const std::string &slot) {
  for (const SlotUser &user : slot_users(agent_dir_)) {
    if (std::ranges::find(user.slots, slot, &Slot::name) != user.slots.end()) return true;
  }
  const std::scoped_lock lock(mutex_);
  return uses_.contains(slot) || contains(work_.busy_slots(), slot);
}

void PoolAgent::run(const std::stop_token &stop) {
  Clock::duration pause = soonest;
  while (!stop.stop_requested()) {
    bool has_changed = false;
    log_if_thrown([&] { has_changed = exchange(); });
    const Clock::duration longest = is_busy_ || !attempts_.empty()       ? when_busy
                                    : watch_.watches_any() || has_users_ ? as_watcher
                                                                         : latest;
    pause = has_changed ? soonest : std::min(pause * 3 / 2, longest);
    std::unique_lock lock(mutex_);
    nudged_.wait_for(lock, stop, pause, [this] { return is_nudged_; });
    if (std::exchange(is_nudged_, false)) pause = soonest;
  }
}

// True if there will soon be more to say.
bool PoolAgent::exchange() {
  collect_outcomes();
  const std::vector<SlotUser> users = slot_users(agent_dir_);
  has_users_ = !users.empty();
  const PoolStatus status = gather(users);
  is_busy_ = !status.busy.empty();
  const Result<NodeStatus> found = exchange_(has_recalled_ ? std::optional(status) : std::nullopt);
  errors_.note(found);
  if (!found) return false;
  // Slurm sends a node that is down no order to end its jobs, and their slots go to others.
  for (const SlotUser &user : found->is_down ? users : std::vector<SlotUser>{}) release(user);
  if (!std::exchange(has_recalled_, true)) {
    watch_.start(found->extra.pools.lost);
    return true;
  }
  {
    const std::scoped_lock lock(mutex_);
    for (auto &entry : uses_) entry.second.tellings += is_busy_ ? 1 : 0;
  }

  const SlotLeases &leases = found->extra.leases;
  bool has_changed =
      std::erase_if(attempts_, [&leases](const auto &entry) {
        return !entry.second.cleaning.valid() &&
               std::ranges::find(leases, entry.first, &SlotLease::id) == leases.end();
      }) > 0;
  for (const SlotLease &lease : leases) has_changed = take(lease) || has_changed;
  return has_changed;
}

void PoolAgent::collect_outcomes() {
  for (auto &entry : attempts_) {
    Attempt &attempt = entry.second;
    if (!attempt.cleaning.valid() || attempt.cleaning.wait_for(0s) != std::future_status::ready)
      continue;
    const std::optional<Status> cleaned = attempt.cleaning.get();
    if (!cleaned) continue;
    attempt.reply.state = *cleaned ? lease_state::done : lease_state::failed;
    if (!*cleaned) attempt.reply.reason = as_reason(cleaned->error().message);
  }
}

// True if it has asked or begun.
bool PoolAgent::take(const SlotLease &lease) {
  const auto known = attempts_.find(lease.id);
  if (known != attempts_.end()) {
    Attempt &attempt = known->second;
    if (attempt.cleaning.valid() || attempt.reply.state != lease_state::asks) return false;
    if (Clock::now() < attempt.asked_at + std::chrono::seconds(lease_start_s)) {
      if (lease.granted != attempt.reply.token) return false;
      attempt.cleaning = std::async(std::launch::async,
                                    [this, lease] { return work_.clean(lease, current_config_); });
      return true;
    }
  }
  if (is_in_use(lease.slot)) return false;
  attempts_[lease.id] = {{lease.id, fresh_number(), lease_state::asks}, Clock::now()};
  return true;
}

}  // namespace sfpga
