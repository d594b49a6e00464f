// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/node_extra_cache.h"

#include "records/shared_text.h"
#include "slurm/guard.h"
#include "slurm/slurmctld/gres/node_gres.h"

namespace sfpga::slurm {
namespace {

Bits bits_named(const Layout &layout, const Strings &units) {
  Bits bits;
  for (std::size_t bit = 0; bit < layout.offers().size(); ++bit) {
    if (contains(units, layout.offers()[bit].unit.name)) bits.push_back(bit);
  }
  return bits;
}

Strings units_of(const Outages &outages) {
  Strings units;
  for (const Outage &outage : outages) units.push_back(outage.unit);
  return units;
}

// Without those that come and go with jobs.
std::uint32_t state_flags_of(const node_record_t &node) {
  const std::uint32_t passing = NODE_STATE_COMPLETING | NODE_STATE_PLANNED;
  const std::uint32_t flags = node.node_state & NODE_STATE_FLAGS & ~passing;
  return IS_NODE_DOWN((&node)) ? flags | NODE_STATE_DOWN : flags;
}

// A cloud node comes back as another machine, and a job that waited for its units would never wake
// it.
bool is_about_a_former_instance(const node_record_t &node, const NodeHealth &health) {
  return IS_NODE_CLOUD((&node)) && IS_NODE_POWERED_DOWN((&node)) && !health.findings.faults.empty();
}

void log_changes(const std::string &node, const Outages &before, const Outages &now) {
  for (const Outage &outage : now) {
    if (!contains(units_of(before), outage.unit))
      log_info(fmt::format("{} {} leaves service: {}", node, outage.unit, outage.reason));
  }
  for (const Outage &outage : before) {
    if (!contains(units_of(now), outage.unit))
      log_info(fmt::format("{} {} returns to service", node, outage.unit));
  }
}

}  // namespace

Service::Remarks Service::Remarks::of(const node_record_t &node) {
  if (node.reason == nullptr && node.resume_after == 0) return {};
  return {state_flags_of(node), text_of(node.reason), node.reason_time, node.reason_uid,
          node.resume_after};
}

// Unless an administrator has changed the node's state meanwhile.
void Service::Remarks::put_back(node_record_t &node) const {
  if (state_flags_of(node) != state_flags) return;
  if (node.resume_after == 0) node.resume_after = resume_after;
  if (node.reason != nullptr || reason.empty()) return;
  assign_string(node.reason, reason);
  node.reason_time = reason_time;
  node.reason_uid = reason_uid;
}

bool Service::is_stale(const Site &site) const {
  for (int index = 0; const node_record_t *node = next_node(&index); ++index) {
    const std::string_view extra = node->extra != nullptr ? node->extra : "";
    const Entry &entry = entry_of(node->name);
    const bool is_the_same = extra == entry.extra && Remarks::of(*node) == entry.remarks &&
                             !is_about_a_former_instance(*node, entry.health);
    if (!is_the_same && site.config.has_agent(node->name)) return true;
  }
  return has_lapsed();
}

bool Service::has_lapsed() const {
  return has_outages() && std::ranges::any_of(nodes_, [](const auto &named) {
           if (named.second.out.empty()) return false;
           std::string name = named.first;
           const node_record_t *node = find_node_record2(name.data());
           const auto books = node != nullptr ? NodeBooks::of(*node) : std::nullopt;
           return books && !books->keeps_out(named.second.out);
         });
}

void Service::follow(const Site &site) {
  for (int index = 0; node_record_t *node = next_node(&index); ++index) follow(site, *node);
}

void Service::follow(const Site &site, node_record_t &node) {
  const bool is_blank = node.extra == nullptr && Remarks::of(node) == Remarks{};
  if ((is_blank && !nodes_.contains(node.name)) || !site.config.has_agent(node.name)) return;
  const auto [position, is_first] = nodes_.try_emplace(node.name);
  Entry &entry = position->second;
  if (text_of(node.extra) != entry.extra) entry.remarks.put_back(node);
  entry.remarks = Remarks::of(node);
  const Layout *layout = site.config.layout_of(node.name);
  if (layout == nullptr) {
    if (text_of(node.extra) != entry.extra) read_extra(node, entry, is_first);
    return;
  }
  const Bits was_out = entry.out;
  auto books = NodeBooks::of(node);
  // Otherwise no FPGA job starts there anyway.
  const bool is_usable = site.problem.empty() && books && books->matches(*layout);
  if (text_of(node.extra) != entry.extra || is_about_a_former_instance(node, entry.health)) {
    read_extra(node, entry, is_first);
    entry.out = bits_named(*layout, units_of(entry.health.outages()));
    entry.cleaning = bits_named(*layout, entry.health.findings.cleaning);
    append(entry.cleaning, bits_named(*layout, entry.health.findings.working));
  }
  if (!is_usable) entry.out.clear();
  if (!was_out.empty()) --impaired_nodes_;
  if (!entry.out.empty()) ++impaired_nodes_;
  has_news_ = has_news_ || entry.out != was_out;
  if (is_usable && (entry.out != was_out || !books->keeps_out(entry.out))) {
    books->take_over(*layout);
    books->hold(books->held(), entry.out);
  }
}

void Service::read_extra(node_record_t &node, Entry &entry, bool is_first) {
  const std::string extra = text_of(node.extra);
  const auto written = find_health(extra);
  if (!written) log_error(fmt::format("{}: {}", node.name, written.error().message));
  // Without our key the site has written, and we put it back.
  if (const auto health = written.value_or(std::nullopt)) {
    const Outages before = entry.health.outages();
    const std::set<Channel> were_up = entry.health.findings.channels;
    entry.health = take_write(is_first ? *health : entry.health, *health, time(nullptr));
    if (is_about_a_former_instance(node, entry.health)) entry.health.findings.faults.clear();
    for (const Channel channel : entry.health.findings.channels) {
      if (!were_up.contains(channel)) note_withheld(node.name, channel);
    }
    for (const Channel channel : were_up) {
      if (!entry.health.findings.channels.contains(channel))
        withheld_.erase(withheld_.find(channel));
    }
    log_changes(node.name, before, entry.health.outages());
  }
  write_extra(node, entry);
}

void Service::write_extra(node_record_t &node, Entry &entry) {
  const std::string extra = text_of(node.extra);
  entry.extra =
      entry.health == NodeHealth{} ? without_our_key(extra) : with_health(extra, entry.health);
  if (entry.extra == extra) return;
  assign_string(node.extra, entry.extra);
  if (entry.extra.empty()) xfree(node.extra);
  last_node_update = time(nullptr);
  schedule_node_save();
}

void Service::withhold(const Site &site, node_record_t &node, Channel channel) {
  if (site.config.layout_of(node.name) == nullptr) return;
  amend(site, node.name, [&](NodeHealth &health) {
    if (health.findings.channels.insert(channel).second) note_withheld(node.name, channel);
  });
}

void Service::drain(const Site &site, std::string node_name, const std::string &unit,
                    const std::string &reason) {
  node_record_t *node = find_node_record2(node_name.data());
  if (node == nullptr) return;
  follow(site, *node);
  NodeHealth health = health_of(node_name);
  if (find_outage(health.outages(), unit) != nullptr) return;
  health.order = {{unit}, as_reason(reason)};
  assign_string(node->extra, with_health(text_of(node->extra), health));
  follow(site, *node);
}

void Service::note_withheld(const std::string &node, Channel channel) {
  withheld_.insert(channel);
  log_info(fmt::format("channel {} is withheld until {} has taken it down", channel, node));
}

void Service::amend(const Site &site, std::string node_name,
                    const std::function<void(NodeHealth &)> &change) {
  node_record_t *node = find_node_record2(node_name.data());
  if (node == nullptr) return;
  follow(site, *node);
  Entry &entry = nodes_[node_name];
  change(entry.health);
  write_extra(*node, entry);
}

std::string Service::describe(const std::string &node) const {
  Strings texts;
  for (const Outage &outage : entry_of(node).health.outages())
    texts.push_back(fmt::format("{} ({})", outage.unit, outage.reason));
  return join(texts, ", ");
}

const Service::Entry &Service::entry_of(const std::string &node) const {
  static const auto *const none = new Entry;  // Outlives the daemon's threads.
  const auto found = nodes_.find(node);
  return found != nodes_.end() ? found->second : *none;
}

}  // namespace sfpga::slurm
