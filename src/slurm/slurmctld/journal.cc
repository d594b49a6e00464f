// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/journal.h"

#include <fcntl.h>

#include "slurm/guard.h"
#include "slurm/hooks/switch_info.h"
#include "slurm/slurmctld/gres/job_gres.h"
#include "slurm/slurmctld/jobs/allocations.h"

namespace sfpga::slurm {
namespace {

constexpr std::chrono::seconds time_between_trims(5);
// Slurm has long saved a job that is older than this.
constexpr time_t longest_unsaved_s = 600;

Path journal_file() { return Path(text_of(slurm_conf.state_save_location)) / "fpga_journal"; }

// A kill loses none of it. It is not synced, since a local disk would then hold up each start.
Status append_to_file(const std::string &text) {
  const FileDescriptor file =
      TRY(open_file(journal_file(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0600));
  return write_all(file.get(), text);
}

bool is_long_saved(const Allocation &allocation) {
  return allocation.job.started <= time(nullptr) - longest_unsaved_s;
}

const job_record_t *remembered_job(const JournalEntry &entry) {
  const job_record_t *job = find_job_record(entry.job.id);
  const Allocation *allocation = job != nullptr ? allocation_of(*job) : nullptr;
  return allocation != nullptr && allocation->job == entry.job ? job : nullptr;
}

}  // namespace

void Journal::open(bool was_killed) {
  *this = {};
  if (!was_killed || !path_exists(journal_file())) return;
  const auto text = read_file(journal_file());
  if (!text) log_error(text.error().message);
  forgotten_ = decode_journal(text.value_or(""));
}

void Journal::add(const JournalEntry &entry) {
  if (entry.is_empty()) return;
  trimmed_.reset();
  const Status written = append_to_file(encode_journal({entry}));
  if (!written) log_error(written.error().message);
}

void Journal::note_ending(const Allocation &allocation) {
  if (is_long_saved(allocation)) add(JournalEntry::of(allocation));
}

void Journal::recall(const ControllerConfig &config, NodeExtraCache &extras, Slots &slots) {
  for (const JournalEntry &entry : std::exchange(forgotten_, {})) {
    const job_record_t *job = remembered_job(entry);
    if (job != nullptr && is_under_way(*job)) continue;
    for (const std::string &node : entry.slot_nodes) {
      // Where the job is completing, it still has its KillWait.
      if (!is_completing_on(job, node))
        slots.given_up().add(config, extras, node, entry.job, entry.slots);
    }
    if (entry.has_ended) {
      for (const std::string &node : entry.channel_nodes)
        extras.withhold(config, node, entry.channel);
    } else {
      forgotten_.push_back(entry);
    }
  }
}

void Journal::settle(const ControllerConfig &config, NodeExtraCache &extras,
                     const std::set<std::string> &answered) {
  for (const JournalEntry &entry : std::exchange(forgotten_, {})) {
    for (const std::string &node : entry.channel_nodes) {
      if (!answered.contains(node) && !is_off(node)) extras.withhold(config, node, entry.channel);
    }
  }
}

void Journal::trim(const ActiveAllocations &allocations, const NodeExtraCache &extras,
                   const Slots &slots) {
  is_trim_put_off_ = Clock::now() < next_trim_;
  if (is_trim_put_off_) return;
  next_trim_ = Clock::now() + time_between_trims;
  JournalEntries kept = forgotten_;
  for (const std::uint32_t job_id : allocations.job_ids()) {
    const job_record_t *job = find_job_record(job_id);
    const Allocation *allocation = job != nullptr ? allocation_of(*job) : nullptr;
    if (allocation != nullptr && !(is_under_way(*job) && is_long_saved(*allocation)))
      kept.push_back(JournalEntry::of(*allocation));
  }
  for (const auto &[channel, node] : extras.withheld())
    kept.push_back(JournalEntry::withheld(node, channel));
  append(kept, slots.journal_entries(extras));
  std::string text = encode_journal(kept);
  if (text == trimmed_) return;
  const Status written = replace_file(journal_file(), text, 0600, Durability::until_reboot);
  if (!written) return log_error(written.error().message);
  trimmed_ = std::move(text);
}

std::optional<Clock::time_point> Journal::trim_due() const {
  return is_trim_put_off_ ? std::optional(next_trim_) : std::nullopt;
}

}  // namespace sfpga::slurm
