// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/pool/pool_agent.h"

#include "protocol/client.h"
#include "sfpgad/hardware/leftovers.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

using namespace std::chrono_literals;

// The node's record is looked at this soon after a job or a lease.
constexpr Clock::duration soonest = 200ms;
// The pause then grows up to one of these. A watcher cleans slots for other nodes, and so keeps
// looking. So does a node whose jobs have slots, in case it is set down.
constexpr Clock::duration when_busy = 1s;
constexpr Clock::duration as_watcher = 2s;
constexpr Clock::duration latest = 60s;
constexpr Clock::duration beat_interval = 10s;
// This is well over the five seconds within which Slurm saves a job's start.
constexpr Clock::duration time_to_save = 12s;

}  // namespace

PoolAgent::PoolAgent(const std::string &node, Config config, std::function<Config()> current_config,
                     ExtraWriter &extra_writer)
    : config_(std::move(config)),
      agent_dir_(agent_dir(config_, node)),
      current_config_(std::move(current_config)),
      extra_writer_(extra_writer),
      work_(node, config_),
      watch_(node, config_, work_) {}

Status PoolAgent::start() {
  TRY(work_.start());
  user_watch_ = std::jthread([this](const std::stop_token &stop) { watch_users(stop); });
  return {};
}

Result<AgentReply> PoolAgent::expect_leases(Call & /*call*/) {
  extra_writer_.look_now(soonest);
  return AgentReply{};
}

Result<AgentReply> PoolAgent::prepare_slots(Call &call) {
  const AgentRequest &request = call.request;
  const ProcessIdentity extern_step = TRY(identify_process(call.caller.pid));
  {
    const std::scoped_lock lock(mutex_);
    for (const Slot &slot : request.grant.slots) uses_[slot.name] = {extern_step};
  }
  extra_writer_.look_now(soonest);
  return work_.prepare(request, std::move(call.files), extern_step,
                       request.designs.empty() ? config_ : current_config_());
}

// Releases the slots of jobs whose epilog does not come, or has failed.
void PoolAgent::watch_users(const std::stop_token &stop) {
  bool had_users = false;
  do {
    log_if_thrown([&] {
      const std::vector<SlotUser> users = slot_users(agent_dir_);
      if (std::exchange(had_users, !users.empty()) != !users.empty())
        extra_writer_.look_now(soonest);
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

void PoolAgent::add_to(ExtraUpdate &update) {
  collect_outcomes();
  users_ = slot_users(agent_dir_);
  PoolStatus status{watch_.lost(), {}};
  for (const SlotUser &user : users_) {
    for (const Slot &slot : user.is_stuck ? user.slots : std::vector<Slot>{})
      status.stuck.push_back(slot.name);
  }
  if (!status.lost.empty())
    status.beat = 1 + static_cast<std::uint64_t>(Clock::now().time_since_epoch() / beat_interval);
  status.busy = work_.busy_slots();
  for (const auto &[lease, attempt] : attempts_) {
    status.replies.push_back(attempt.reply);
    // The cleaning's thread may not have begun yet.
    if (attempt.cleaning.valid() && !contains(status.busy, attempt.slot))
      status.busy.push_back(attempt.slot);
  }
  for (const GivenUpJob &one : awaited_) {
    // The job's load can outlast its hold on the slots.
    const bool is_busy = std::ranges::find_first_of(one.slots, status.busy) != one.slots.end();
    if (!is_busy && !contains(users_, one.job, &SlotUser::job)) status.cut_off.push_back(one.job);
  }
  const std::scoped_lock lock(mutex_);
  std::erase_if(uses_, [](const auto &entry) { return !is_alive(entry.second.extern_step); });
  for (const auto &[slot, use] : uses_) {
    if (!use.is_known && !contains(status.busy, slot)) status.busy.push_back(slot);
  }
  std::ranges::sort(status.busy);
  said_busy_ = status.busy;
  // The first look only finds what an earlier sfpgad had lost.
  if (has_recalled_) update.pools = std::move(status);
}

// A job that slurmctld has given up or forgotten counts too.
bool PoolAgent::is_in_use(const std::string &slot) {
  for (const SlotUser &user : slot_users(agent_dir_)) {
    if (contains(user.slots, slot, &Slot::name)) return true;
  }
  const std::scoped_lock lock(mutex_);
  return uses_.contains(slot) || contains(work_.busy_slots(), slot);
}

Clock::duration PoolAgent::take(const Result<NodeRecord> &found) {
  // Slurm sends a node that is down no order to end its jobs, and their slots go to others.
  const std::vector<SlotUser> given_up = filtered(users_, [&found](const SlotUser &user) {
    return found && (found->is_down || contains(found->extra.given_up, user.job, &GivenUpJob::job));
  });
  if (!given_up.empty() &&
      (!releasing_.valid() || releasing_.wait_for(0s) == std::future_status::ready)) {
    releasing_ = std::async(std::launch::async, [this, users = given_up] {
      for (const SlotUser &user : users) log_if_thrown([&] { release(user); });
    });
  }
  awaited_ = filtered(found ? found->extra.given_up : std::vector<GivenUpJob>{},
                      [](const GivenUpJob &one) { return !one.slots.empty(); });
  if (found && !std::exchange(has_recalled_, true)) {
    watch_.start(found->extra.pools.lost);
    return soonest;
  }
  note_uses_are_told(found.has_value());
  if (found && follow_leases(found->extra.leases)) return soonest;
  if (!said_busy_.empty() || !attempts_.empty() || !awaited_.empty()) return when_busy;
  return watch_.watches_any() || !users_.empty() ? as_watcher : latest;
}

void PoolAgent::note_uses_are_told(bool is_heard) {
  const std::scoped_lock lock(mutex_);
  for (auto &[slot, use] : uses_) {
    if (use.is_known || !contains(said_busy_, slot)) continue;
    // A slurmctld that is away may have been killed before it saved the job, so the time starts
    // again.
    use.first_told = is_heard ? std::optional(use.first_told.value_or(Clock::now())) : std::nullopt;
    use.is_known = use.first_told && Clock::now() >= *use.first_told + time_to_save;
  }
}

// Gives true if there will soon be more to say.
bool PoolAgent::follow_leases(const SlotLeases &leases) {
  bool has_changed =
      std::erase_if(attempts_, [&leases](const auto &entry) {
        return !entry.second.cleaning.valid() && !contains(leases, entry.first, &SlotLease::id);
      }) > 0;
  for (const SlotLease &lease : leases) has_changed = follow(lease) || has_changed;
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

// Gives true if it has asked for the lease, or has begun to clean.
bool PoolAgent::follow(const SlotLease &lease) {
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
  attempts_[lease.id] = {lease.slot, {lease.id, fresh_number(), lease_state::asks}, Clock::now()};
  return true;
}

}  // namespace sfpga
