// SPDX-License-Identifier: GPL-2.0-or-later
// The lines of slurmctld's journal; see slurm/slurmctld/journal.h.
#pragma once

#include "records/allocation.h"
#include "records/slot_lease.h"

namespace sfpga {

// A cleaning that slurmctld has granted is listed like a job, with the id 0 and the grant's token.
inline JobRun cleaning_under(const SlotLease &lease) {
  return {0, static_cast<std::int64_t>(lease.granted)};
}
inline bool is_cleaning(const JobRun &job) { return job.id == 0; }

// Says where a channel may be up, and where a job may be using slots.
struct JournalEntry {
  JobRun job;
  Channel channel = no_channel;
  Strings channel_nodes;
  Strings slot_nodes;
  bool has_ended = false;  // No answer of these nodes to the roll call voids the entry.
  Strings slots = {};

  static JournalEntry of(const Allocation &allocation);
  static JournalEntry withheld(const std::string &node, Channel channel) {
    return {{}, channel, {node}, {}, true};
  }
  static JournalEntry given_up(const std::string &node, const JobRun &job, const Strings &slots) {
    return {job, no_channel, {}, {node}, true, slots};
  }
  static JournalEntry granted(const std::string &node, const SlotLease &lease) {
    return given_up(node, cleaning_under(lease), {lease.slot});
  }
  bool is_empty() const { return channel_nodes.empty() && slot_nodes.empty(); }
  bool operator==(const JournalEntry &) const = default;
};

using JournalEntries = std::vector<JournalEntry>;

// Each entry begins a new line, so a write that was cut short spoils no later one.
std::string encode_journal(const JournalEntries &entries);
// Leaves out the lines that it cannot read.
JournalEntries decode_journal(std::string_view text);

}  // namespace sfpga
