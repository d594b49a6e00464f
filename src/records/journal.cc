// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/journal.h"

#include "records/json.h"
#include "util/take_field.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JournalEntry, job, channel, channel_nodes,
                                                slot_nodes, has_ended, slots)

namespace {

constexpr unsigned journal_version = 1;

}  // namespace

JournalEntry JournalEntry::of(const Allocation &allocation) {
  JournalEntry entry{allocation.job, allocation.channel, {}, {}};
  if (allocation.channel != no_channel)
    entry.channel_nodes = transformed(allocation.network.members, &Member::node);
  if (!allocation.remote.empty()) entry.slot_nodes = allocation.remote.nodes;
  entry.slots = allocation.remote.names();
  return entry;
}

std::string encode_journal(const JournalEntries &entries) {
  std::string text;
  for (const JournalEntry &entry : entries) {
    if (!entry.is_empty()) text += "\n" + encode_document(journal_version, entry);
  }
  return text;
}

JournalEntries decode_journal(std::string_view text) {
  JournalEntries entries;
  while (!text.empty()) {
    if (auto entry = decode_document<JournalEntry>("", journal_version, take_field(text, '\n')))
      entries.push_back(std::move(*entry));
  }
  return entries;
}

}  // namespace sfpga
