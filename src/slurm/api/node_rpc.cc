// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/node_rpc.h"

#include <functional>
#include <thread>

#include "slurm/api/reply.h"

namespace sfpga::slurm {

Result<NodeRecord> read_extra(const std::string &node) {
  std::string name = node;
  const auto reply = TRY(ask(node, slurm_free_node_info_msg, [&name](node_info_msg_t **out) {
    return slurm_load_node_single(out, name.data(), SHOW_ALL);
  }));
  if (reply->record_count == 0) return fail("slurmctld knows no node {}", node);
  const std::string text = text_of(reply->node_array->extra);
  return NodeRecord{parse_extra(text).value_or(std::nullopt).value_or(NodeExtra{}),
                    (reply->node_array->node_state & NODE_STATE_BASE) == NODE_STATE_DOWN, text};
}

Status write_extra(const std::string &node, const NodeRecord &record) {
  std::string name = node;
  std::string text = with_extra(record.text, record.extra);
  update_node_msg_t update;
  slurm_init_update_node_msg(&update);
  update.node_names = name.data();
  update.extra = text.data();
  if (slurm_update_node(&update) == SLURM_SUCCESS) return {};
  const char *cause = slurm_strerror(errno);
  return fail("cannot update {}: {}", node, cause);
}

namespace {

// Gives the record as it was, and leaves what was written in `after`.
Result<NodeRecord> change_in_turn(const std::string &node, const Path &agent_dir,
                                  const std::function<void(NodeExtra &)> &change,
                                  NodeExtra &after) {
  TRY(make_directories(agent_dir, 0755));
  const FileDescriptor turn = TRY(lock_file(agent_dir / "extra.lock"));
  NodeRecord before = TRY(read_extra(node));
  after = before.extra;
  change(after);
  if (after == before.extra) return before;
  // slurmctld may not have seen the last write yet, so what that one has freed is said again.
  std::set<Channel> freed = after.freed.value_or(std::set<Channel>{});
  freed.insert(before.extra.local.channels.begin(), before.extra.local.channels.end());
  for (const Channel channel : after.local.channels) freed.erase(channel);
  after.freed = freed;
  TRY(write_extra(node, {after, before.is_down, before.text}));
  return before;
}

bool withholds_more(const NodeExtra &before, const NodeExtra &after) {
  const auto is_new = [&before](const Outage &fault) {
    return find_outage(before.local.faults, fault.unit) == nullptr;
  };
  return !std::ranges::includes(before.local.channels, after.local.channels) ||
         std::ranges::any_of(after.local.faults, is_new) ||
         after.pools.stuck.size() > before.pools.stuck.size();
}

Result<NodeRecord> change_extra(const std::string &node, const Path &agent_dir,
                                const std::function<void(NodeExtra &)> &change) {
  NodeExtra after;
  NodeRecord before = TRY(change_in_turn(node, agent_dir, change, after));
  if (!withholds_more(before.extra, after)) return before;
  // slurmctld looks four times a second.
  for (int looks = 0; after.freed; ++looks) {
    if (looks == 50) return fail("slurmctld has not taken what {} wrote into its Extra", node);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    TRY(change_in_turn(node, agent_dir, change, after));
  }
  return before;
}

}  // namespace

Result<NodeRecord> update_extra(const std::string &node, const Path &agent_dir,
                                const ExtraUpdate &update) {
  return change_extra(node, agent_dir, std::bind_front(apply_update, update));
}

Status add_to_extra(const std::string &node, const Path &agent_dir, const NodeExtra &more) {
  TRY(change_extra(node, agent_dir, std::bind_front(add_withheld, more)));
  return {};
}

Status publish_agent_is_away(const std::string &node, const Path &agent_dir,
                             const Strings &boards) {
  NodeExtra more;
  for (const std::string &board : boards)
    more.local.faults.push_back({board, "sfpgad is not running", time(nullptr)});
  return add_to_extra(node, agent_dir, more);
}

}  // namespace sfpga::slurm
