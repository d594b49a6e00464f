// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/node_extra_cache.h"

#include "records/shared_text.h"
#include "slurm/guard.h"
#include "slurm/slurmctld/gres/node_gres.h"
#include "slurm/slurmctld/state.h"
#include "util/clock.h"

namespace sfpga::slurm {
namespace {

Bits bits_named(const Layout &layout, const Strings &units) {
  return layout.bits_where([&](const Offer &offer) { return contains(units, offer.unit.name); });
}

// Leaves out the flags that come and go with jobs.
std::uint32_t state_flags_of(const node_record_t &node) {
  const std::uint32_t passing = NODE_STATE_COMPLETING | NODE_STATE_PLANNED;
  const std::uint32_t flags = node.node_state & NODE_STATE_FLAGS & ~passing;
  return IS_NODE_DOWN((&node)) ? flags | NODE_STATE_DOWN : flags;
}

// A cloud node comes back as another machine, and a job that waited for its units would never wake
// it.
bool is_about_a_former_instance(const node_record_t &node, const NodeExtra &extra) {
  return IS_NODE_CLOUD((&node)) && IS_NODE_POWERED_DOWN((&node)) && !extra.local.faults.empty();
}

void log_changes(const std::string &node, const Outages &before, const Outages &now) {
  for (const Outage &outage : now) {
    if (!contains(before, outage.unit, &Outage::unit))
      log_info(fmt::format("{} {} leaves service: {}", node, outage.unit, outage.reason));
  }
  for (const Outage &outage : before) {
    if (!contains(now, outage.unit, &Outage::unit))
      log_info(fmt::format("{} {} returns to service", node, outage.unit));
  }
}

}  // namespace

NodeExtraCache::Remarks NodeExtraCache::Remarks::of(const node_record_t &node) {
  if (node.reason == nullptr && node.resume_after == 0) return {};
  return {state_flags_of(node), text_of(node.reason), node.reason_time, node.reason_uid,
          node.resume_after};
}

// Does nothing if an administrator has changed the node's state meanwhile.
void NodeExtraCache::Remarks::restore(node_record_t &node) const {
  if (state_flags_of(node) != state_flags) return;
  if (node.resume_after == 0) node.resume_after = resume_after;
  if (node.reason != nullptr || reason.empty()) return;
  assign_string(node.reason, reason);
  node.reason_time = reason_time;
  node.reason_uid = reason_uid;
}

bool NodeExtraCache::is_stale(const ControllerConfig &config) const {
  for (int index = 0; const node_record_t *node = next_node(&index); ++index) {
    const std::string_view text = node->extra != nullptr ? node->extra : "";
    const Entry &entry = entry_of(node->name);
    const bool is_the_same = text == entry.text && Remarks::of(*node) == entry.remarks &&
                             !is_about_a_former_instance(*node, entry.extra);
    if (!is_the_same && config.has_agent(node->name)) return true;
  }
  return has_lapsed();
}

bool NodeExtraCache::has_lapsed() const {
  return has_outages() && std::ranges::any_of(nodes_, [](const auto &named) {
           if (named.second.out.empty()) return false;
           const node_record_t *node = node_named(named.first);
           const auto gres = node != nullptr ? NodeGres::of(*node) : std::nullopt;
           return gres && !gres->keeps_out(named.second.out);
         });
}

void NodeExtraCache::follow(const ControllerConfig &config) {
  for (int index = 0; node_record_t *node = next_node(&index); ++index) follow(config, *node);
}

void NodeExtraCache::follow(const ControllerConfig &config, node_record_t &node) {
  const bool is_blank = node.extra == nullptr && Remarks::of(node) == Remarks{};
  if ((is_blank && !nodes_.contains(node.name)) || !config.has_agent(node.name)) return;
  const auto [position, is_first] = nodes_.try_emplace(node.name);
  Entry &entry = position->second;
  if (text_of(node.extra) != entry.text) entry.remarks.restore(node);
  entry.remarks = Remarks::of(node);
  const Layout *layout = config.layout_of(node.name);
  if (layout == nullptr) {
    if (text_of(node.extra) != entry.text) read_extra(node, entry, is_first);
    return;
  }
  const Bits was_out = entry.out;
  auto gres = NodeGres::of(node);
  // On a node that is not usable no FPGA job starts, so no unit has to be kept out there.
  const bool is_usable = config.problem.empty() && gres && gres->matches(*layout);
  if (text_of(node.extra) != entry.text || is_about_a_former_instance(node, entry.extra)) {
    read_extra(node, entry, is_first);
    entry.out = bits_named(*layout, transformed(entry.extra.outages(), &Outage::unit));
    entry.cleaning = bits_named(*layout, entry.extra.local.cleaning);
    append(entry.cleaning, bits_named(*layout, entry.extra.local.working));
  }
  if (!is_usable) entry.out.clear();
  if (!was_out.empty()) --impaired_nodes_;
  if (!entry.out.empty()) ++impaired_nodes_;
  has_news_ = has_news_ || entry.out != was_out;
  if (is_usable && (entry.out != was_out || !gres->keeps_out(entry.out))) {
    gres->take_over(*layout);
    gres->set_allocated(gres->allocated(), entry.out);
  }
}

void NodeExtraCache::read_extra(node_record_t &node, Entry &entry, bool is_first) {
  const std::string text = text_of(node.extra);
  const auto written = parse_extra(text);
  if (!written) log_error(fmt::format("{}: {}", node.name, written.error().message));
  // An Extra without our key was written by the site, and write_extra() adds the key again.
  if (const auto extra = written.value_or(std::nullopt)) {
    const Outages before = entry.extra.outages();
    const std::set<Channel> were_up = entry.extra.local.channels;
    const std::vector<EndedJob> had_ended = entry.extra.readings.ended;
    entry.extra = take_write(is_first ? *extra : entry.extra, *extra, now_ms());
    for (const EndedJob &ended : entry.extra.readings.ended) {
      if (!contains(had_ended, ended)) ended_.emplace_back(node.name, ended);
    }
    if (is_about_a_former_instance(node, entry.extra)) entry.extra.local.faults.clear();
    for (const Channel channel : entry.extra.local.channels) {
      if (!were_up.contains(channel)) note_withheld(node.name, channel);
    }
    for (const Channel channel : were_up) {
      if (!entry.extra.local.channels.contains(channel)) note_freed(node.name, channel);
    }
    log_changes(node.name, before, entry.extra.outages());
  }
  write_extra(node, entry);
}

void NodeExtraCache::write_extra(node_record_t &node, Entry &entry) {
  const std::string text = text_of(node.extra);
  entry.text = entry.extra == NodeExtra{} ? without_our_key(text) : with_extra(text, entry.extra);
  if (entry.text == text) return;
  assign_string(node.extra, entry.text);
  if (entry.text.empty()) xfree(node.extra);
  last_node_update = time(nullptr);
  schedule_node_save();
}

// A node has taken the channel down by the end of its epilog, or has said that it has not. A node
// that is down has done neither, so we list the channel for it, and its sfpgad removes it later.
void NodeExtraCache::follow_teardown(const ControllerConfig &config, const Allocation &allocation) {
  for (const Member &member : allocation.network.members) {
    node_record_t *node = node_named(member.node);
    if (node == nullptr) continue;
    follow(config, *node);
    if (IS_NODE_DOWN(node) || IS_NODE_NO_RESPOND(node))
      withhold(config, member.node, allocation.channel);
  }
}

void NodeExtraCache::withhold(const ControllerConfig &config, const std::string &node,
                              Channel channel) {
  if (config.layout_of(node) == nullptr) return;
  amend(config, node, [&](NodeExtra &extra) {
    if (extra.local.channels.insert(channel).second) note_withheld(node, channel);
  });
}

void NodeExtraCache::drain(const ControllerConfig &config, const std::string &node_name,
                           const std::string &unit, const std::string &reason) {
  node_record_t *node = node_named(node_name);
  if (node == nullptr) return;
  follow(config, *node);
  NodeExtra extra = extra_of(node_name);
  if (find_outage(extra.outages(), unit) != nullptr) return;
  extra.order = {{unit}, as_reason(reason), "slurmctld"};
  assign_string(node->extra, with_extra(text_of(node->extra), extra));
  follow(config, *node);
}

void NodeExtraCache::publish_held_units(const ControllerConfig &config) {
  // Slurm's list has room for any choice among so many bits.
  constexpr std::size_t most_listed = 32;
  const bool is_private = (slurm_conf.private_data & PRIVATE_DATA_JOBS) != 0;
  for (const NodeGroup &group : config.groups) {
    for (const std::string &name :
         group.layout.offers().size() > most_listed ? group.nodes : Strings{}) {
      const node_record_t *node = is_private ? node_named(name) : nullptr;
      const auto gres = node != nullptr ? NodeGres::of(*node) : std::nullopt;
      const Strings held = gres && gres->matches(group.layout)
                               ? group.layout.unit_names(gres->allocated())
                               : Strings{};
      if (held != extra_of(name).held_units)
        amend(config, name, [&held](NodeExtra &extra) { extra.held_units = held; });
    }
  }
}

void NodeExtraCache::note_withheld(const std::string &node, Channel channel) {
  withheld_.emplace(channel, node);
  state().journal.add(JournalEntry::withheld(node, channel));
  log_info(fmt::format("channel {} is withheld until {} has taken it down", channel, node));
}

void NodeExtraCache::note_freed(const std::string &node, Channel channel) {
  const auto [first, last] = withheld_.equal_range(channel);
  const auto found =
      std::find_if(first, last, [&node](const auto &one) { return one.second == node; });
  if (found != last) withheld_.erase(found);
  state().journal.note_freed_channel();
}

void NodeExtraCache::amend(const ControllerConfig &config, const std::string &node_name,
                           const std::function<void(NodeExtra &)> &change) {
  node_record_t *node = node_named(node_name);
  if (node == nullptr) return;
  follow(config, *node);
  Entry &entry = nodes_[node_name];
  change(entry.extra);
  write_extra(*node, entry);
}

std::string NodeExtraCache::describe(const std::string &node) const {
  Strings texts;
  for (const Outage &outage : entry_of(node).extra.outages())
    texts.push_back(fmt::format("{} ({})", outage.unit, outage.reason));
  return join(texts, ", ");
}

const NodeExtraCache::Entry &NodeExtraCache::entry_of(const std::string &node) const {
  static const auto *const none = new Entry;  // It outlives the daemon's threads.
  const auto found = nodes_.find(node);
  return found != nodes_.end() ? found->second : *none;
}

}  // namespace sfpga::slurm
