// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/job_record.h"

#include "config/config.h"
#include "records/json.h"

namespace sfpga {
namespace {

using Json = nlohmann::ordered_json;

constexpr unsigned record_version = 1;
constexpr std::size_t longest_error = 400;

Json designs_to_json(const std::vector<RecordedDesign> &designs) {
  Json list = Json::array();
  for (const RecordedDesign &design : designs) {
    list.push_back({{"name", design.name}});
    if (!design.version.empty()) list.back()["version"] = design.version;
    if (!design.sha256.empty()) list.back()["sha256"] = design.sha256;
    if (!design.id.empty()) list.back()["id"] = design.id;
  }
  return list;
}

std::vector<RecordedDesign> designs_from_json(const Json &list) {
  return transformed(list, [](const Json &design) {
    return RecordedDesign{design.at("name").get<std::string>(), design.value("sha256", ""),
                          design.value("version", ""), design.value("id", "")};
  });
}

Json loads_to_json(const std::vector<LaterLoad> &loads) {
  Json list = Json::array();
  for (const LaterLoad &load : loads) {
    Json entry = designs_to_json({load.design}).front();
    entry.update({{"unit", load.unit}, {"time", load.time}, {"ms", load.ms}});
    if (!load.step.empty()) entry["step"] = load.step;
    if (load.count > 1) entry["count"] = load.count;
    list.push_back(std::move(entry));
  }
  return list;
}

std::vector<LaterLoad> loads_from_json(const Json &list) {
  const std::vector<RecordedDesign> designs = designs_from_json(list);
  std::vector<LaterLoad> loads;
  for (const Json &entry : list) {
    loads.push_back({entry.at("unit").get<std::string>(), designs[loads.size()],
                     entry.value("step", ""), entry.value("time", std::int64_t{0}),
                     entry.value("ms", std::uint64_t{0}), entry.value("count", std::uint64_t{1})});
  }
  return loads;
}

Json node_to_json(const RecordedNode &node) {
  Json json{{"name", node.name}, {"units", node.units}};
  if (!node.regions.empty()) json["regions"] = node.regions;
  if (node.load_ms) json["load_ms"] = *node.load_ms;
  if (node.later.loads > 0)
    json.update({{"later_loads", node.later.loads}, {"later_load_ms", node.later.ms}});
  if (!node.later.list.empty()) json["loads"] = loads_to_json(node.later.list);
  for (const auto &[board, from, to, ms] : node.switches)
    json["switches"].push_back({{"board", board}, {"from", from}, {"to", to}, {"ms", ms}});
  if (!node.unloaded.empty()) json["unloaded"] = node.unloaded;
  if (!node.energy_mj.empty()) json["energy_mj"] = node.energy_mj;
  if (!node.reused.empty()) json["reused"] = node.reused;
  if (!node.error.empty()) json["error"] = node.error.substr(0, longest_error);
  if (!node.holds.empty()) json["holds"] = designs_to_json(node.holds);
  return json;
}

Json slots_to_json(const RecordedSlots &remote) {
  Json json{{"pool", remote.pool},
            {"slots", remote.slots},
            {"designs", designs_to_json(remote.designs)},
            {"node", remote.node}};
  if (remote.load_ms) json["load_ms"] = *remote.load_ms;
  return json;
}

RecordedSlots slots_from_json(const Json &json) {
  RecordedSlots remote{json.at("pool").get<std::string>(), json.at("slots").get<Strings>(),
                       designs_from_json(json.at("designs")), json.value("node", ""), std::nullopt};
  if (json.contains("load_ms")) remote.load_ms = json.at("load_ms").get<std::uint64_t>();
  return remote;
}

Json record_to_json(const JobRecord &record) {
  Json json{{"version", record_version}, {"type", record.type}, {"channel", record.channel}};
  json["designs"] = designs_to_json(record.designs);
  if (record.is_self_loaded) json["self_loaded"] = true;
  if (!record.error.empty()) json["error"] = record.error.substr(0, longest_error);
  if (!record.remote.pool.empty()) json["remote"] = slots_to_json(record.remote);
  if (const auto energy = energy_mj_of(record)) json["energy_joules"] = joules_in(*energy);
  if (record.is_requeued) json["requeued"] = true;
  if (record.preparing > 0) json["preparing"] = record.preparing;
  constexpr std::size_t room_for_keys = 96;
  std::size_t size = compact(json).size() + room_for_keys;
  json["nodes"] = Json::array();
  for (const RecordedNode &node : record.nodes) {
    Json entry = node_to_json(node);
    size += compact(entry).size() + 1;
    if (size > largest_job_record) break;
    json["nodes"].push_back(std::move(entry));
  }
  const std::size_t omitted = record.omitted_nodes + record.nodes.size() - json["nodes"].size();
  if (omitted > 0) json["omitted_nodes"] = omitted;
  Strings links;
  for (const std::string &link : record.links) {
    size += compact(link).size() + 1;
    if (size > largest_job_record) break;
    links.push_back(link);
  }
  if (!links.empty()) json["links"] = links;
  const std::size_t omitted_links = record.omitted_links + record.links.size() - links.size();
  if (omitted_links > 0) json["omitted_links"] = omitted_links;
  return json;
}

// If the record is too large, details of loads go first, since the units that a job had matter
// more.
std::string encode(JobRecord record) {
  Json json = record_to_json(record);
  if (json["nodes"].size() == record.nodes.size()) return compact(json);
  // The energy comes last, and must not push out what the record had when the job ended.
  for (RecordedNode &node : record.nodes) node.energy_mj.clear();
  json = record_to_json(record);
  if (json["nodes"].size() == record.nodes.size()) return compact(json);
  for (RecordedNode &node : record.nodes) node.later.list.clear();
  json = record_to_json(record);
  if (json["nodes"].size() == record.nodes.size()) return compact(json);
  for (RecordedNode &node : record.nodes) {
    if (!node.holds.empty()) node.holds = {RecordedDesign{}};
    node.reused.clear();
    node.regions.clear();
    node.later = {};
    node.switches.clear();
  }
  return compact(record_to_json(record));
}

Result<JobRecord> decode(std::string_view text) try {
  const Json json = parse_json(text);
  if (json.at("version") != record_version) {
    return fail("its FPGA record has format version {}, and this release reads version {}",
                json.at("version").get<std::int64_t>(), record_version);
  }
  JobRecord record;
  json.at("type").get_to(record.type);
  json.at("channel").get_to(record.channel);
  record.designs = designs_from_json(json.at("designs"));
  for (const Json &entry : json.at("nodes")) {
    RecordedNode &node = record.nodes.emplace_back();
    entry.at("name").get_to(node.name);
    entry.at("units").get_to(node.units);
    if (entry.contains("load_ms")) node.load_ms = entry.at("load_ms").get<std::uint64_t>();
    node.reused = entry.value("reused", Strings{});
    node.regions = entry.value("regions", std::vector<unsigned>{});
    node.later = {entry.value("later_loads", std::uint64_t{0}),
                  entry.value("later_load_ms", std::uint64_t{0}),
                  loads_from_json(entry.value("loads", Json::array()))};
    for (const Json &one : entry.value("switches", Json::array())) {
      node.switches.push_back({one.value("board", ""), one.value("from", ""), one.value("to", ""),
                               one.value("ms", std::uint64_t{0})});
    }
    node.unloaded = entry.value("unloaded", Strings{});
    node.energy_mj = entry.value("energy_mj", Energies{});
    node.error = entry.value("error", "");
    node.holds = designs_from_json(entry.value("holds", Json::array()));
  }
  record.omitted_nodes = json.value("omitted_nodes", std::size_t{0});
  record.error = json.value("error", "");
  record.preparing = json.value("preparing", std::size_t{0});
  record.is_self_loaded = json.value("self_loaded", false);
  record.is_requeued = json.value("requeued", false);
  record.links = json.value("links", Strings{});
  record.omitted_links = json.value("omitted_links", std::size_t{0});
  if (json.contains("remote")) record.remote = slots_from_json(json.at("remote"));
  return record;
} catch (const Json::exception &problem) {
  return fail("its FPGA record is damaged (JSON error {})", problem.id);
}

}  // namespace

void LoadTally::add(const LaterLoad &load) {
  constexpr std::size_t most_single = 50;
  constexpr std::size_t most_listed = 100;
  ++loads;
  ms += load.ms;
  const auto like = std::find_if(list.rbegin(), list.rend(), [&load](const LaterLoad &other) {
    return other.unit == load.unit && other.design == load.design;
  });
  if (list.size() >= most_single && like != list.rend()) {
    ++like->count;
    like->ms += load.ms;
  } else if (list.size() < most_listed) {
    list.push_back(load);
  }
}

std::optional<std::uint64_t> energy_mj_of(const JobRecord &record) {
  if (record.nodes.empty() || record.omitted_nodes > 0 || !record.remote.slots.empty())
    return std::nullopt;
  std::uint64_t sum = 0;
  for (const RecordedNode &node : record.nodes) {
    for (const std::string &unit : node.units) {
      if (!node.energy_mj.contains(unit)) return std::nullopt;
      sum += node.energy_mj.at(unit);
    }
  }
  return sum;
}

void apply_end(const std::string &node, const EndedJob &ended, JobRecord &record) {
  const auto own = std::ranges::find(record.nodes, node, &RecordedNode::name);
  if (own == record.nodes.end()) return;
  if (!ended.energy_mj.empty()) own->energy_mj = ended.energy_mj;
  if (ended.later_loads > own->later.loads && !own->units.empty()) {
    // Everyone can read a node's Extra, so the node has not said which designs these were.
    own->later.list.push_back({own->units.front(),
                               {},
                               "",
                               0,
                               ended.later_ms - std::min(ended.later_ms, own->later.ms),
                               ended.later_loads - own->later.loads});
    own->later.loads = ended.later_loads;
    own->later.ms = ended.later_ms;
  }
  // Otherwise the node has reported the job's start in time.
  if (!ended.loaded.empty() && (!own->load_ms || !own->unloaded.empty())) {
    own->load_ms = ended.load_ms;
    own->unloaded = filtered(
        own->units, [&ended](const std::string &unit) { return !contains(ended.loaded, unit); });
  }
}

std::vector<RecordedDesign> recorded(const Designs &designs) {
  return transformed(designs, [](const Design &design) { return recorded(design); });
}

JobRecord record_of(const Allocation &allocation) {
  JobRecord record;
  record.type = allocation.type;
  record.channel = allocation.channel;
  record.error = allocation.error;
  record.designs = recorded(allocation.designs);
  record.is_self_loaded = allocation.is_self_loaded;
  record.is_requeued = is_requeuing(allocation.launch);
  record.links = allocation.network.link_names();
  if (allocation.has_several_nodes()) record.preparing = allocation.node_count();
  if (const SlotGrant &grant = allocation.remote; !grant.empty()) {
    record.remote = {grant.pool, grant.names(), recorded(grant.designs),
                     grant.nodes.empty() ? "" : grant.nodes[0], std::nullopt};
  }
  for (const auto &[node, units] : allocation.units) {
    record.nodes.push_back({node, units, std::nullopt, "", {}});
  }
  return record;
}

std::string with_record(std::string_view comment, const JobRecord &record) {
  return with_our_key(comment, encode(record));
}

Result<std::optional<JobRecord>> find_record(std::string_view comment) {
  const std::string_view value = find_our_key(comment);
  if (value.empty()) return std::nullopt;
  return std::optional(TRY(decode(value)));
}

}  // namespace sfpga
