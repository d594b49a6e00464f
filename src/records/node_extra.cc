// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/node_extra.h"

#include <array>

#include "model/board.h"
#include "records/shared_text.h"
#include "util/document.h"

namespace sfpga {
namespace {

using Json = nlohmann::ordered_json;

constexpr unsigned health_version = 1;

Json outages_to_json(const Outages &outages) {
  Json list = Json::array();
  for (const Outage &outage : outages) {
    list.push_back({{"unit", outage.unit}, {"reason", outage.reason}, {"since", outage.since}});
    if (outage.tries > 0) list.back()["tries"] = outage.tries;
    if (outage.is_retry_asked) list.back()["retry"] = true;
  }
  return list;
}

Outages outages_in(const Json &json, const char *key) {
  Outages outages;
  if (!json.contains(key)) return outages;
  for (const Json &entry : json.at(key)) {
    outages.push_back({entry.at("unit").get<std::string>(), entry.value("reason", ""),
                       entry.value("since", std::int64_t{0}), entry.value("tries", 0U),
                       entry.value("retry", false)});
  }
  return outages;
}

void add_pools(const NodeHealth &health, Json &json) {
  if (!health.pools.lost.empty()) json["lost"] = outages_to_json(health.pools.lost);
  if (!health.pools.busy.empty()) json["busy"] = health.pools.busy;
  if (!health.pools.stuck.empty()) json["stuck"] = health.pools.stuck;
  if (health.pools.beat != 0) json["beat"] = health.pools.beat;
  if (!health.held_slots.empty()) json["held"] = health.held_slots;
  for (const auto &[unit, from, until] : health.reserved)
    json["reserved"].push_back({{"unit", unit}, {"from", from}, {"until", until}});
  for (const Chore &chore : health.chores) {
    Json entry{
        {"slot", chore.slot}, {"id", chore.id}, {"granted", chore.granted}, {"until", chore.until}};
    if (!chore.reason.empty() || chore.since != 0)
      entry.update({{"reason", chore.reason}, {"since", chore.since}});
    if (chore.must_load) entry["load"] = true;
    json["chores"].push_back(std::move(entry));
  }
  for (const ChoreWord &word : health.pools.words) {
    Json entry{{"chore", word.chore}, {"token", word.token}, {"state", word.state}};
    if (!word.reason.empty()) entry["reason"] = word.reason;
    json["words"].push_back(std::move(entry));
  }
}

void read_pools(const Json &json, NodeHealth &health) {
  health.pools.lost = outages_in(json, "lost");
  health.pools.busy = json.value("busy", Strings{});
  health.pools.stuck = json.value("stuck", Strings{});
  health.pools.beat = json.value("beat", std::uint64_t{0});
  health.held_slots = json.value("held", Strings{});
  for (const Json &entry : json.value("reserved", Json::array())) {
    health.reserved.push_back({entry.at("unit").get<std::string>(),
                               entry.at("from").get<std::int64_t>(),
                               entry.at("until").get<std::int64_t>()});
  }
  for (const Json &entry : json.value("chores", Json::array())) {
    health.chores.push_back({entry.at("slot").get<std::string>(),
                             entry.at("id").get<std::uint64_t>(),
                             entry.value("granted", std::uint64_t{0}),
                             entry.value("until", std::int64_t{0}), entry.value("reason", ""),
                             entry.value("since", std::int64_t{0}), entry.value("load", false)});
  }
  for (const Json &entry : json.value("words", Json::array())) {
    health.pools.words.push_back({entry.at("chore").get<std::uint64_t>(),
                                  entry.at("token").get<std::uint64_t>(),
                                  entry.at("state").get<std::string>(), entry.value("reason", "")});
  }
}

constexpr std::array sensor_keys{std::pair("temperature_mc", &BoardReadings::temperature_mc),
                                 std::pair("power_mw", &BoardReadings::power_mw)};
constexpr std::array counter_keys{std::pair("loads", &BoardReadings::loads),
                                  std::pair("skipped_loads", &BoardReadings::skipped_loads),
                                  std::pair("failed_loads", &BoardReadings::failed_loads),
                                  std::pair("load_ms", &BoardReadings::load_ms),
                                  std::pair("failed_cleanings", &BoardReadings::failed_cleanings),
                                  std::pair("faults", &BoardReadings::faults)};

Json readings_to_json(const ReadingsByBoard &boards) {
  Json json = Json::object();
  for (const auto &[name, readings] : boards) {
    Json &entry = json[name] = Json::object();
    for (const auto &[key, member] : sensor_keys) {
      if (const auto value = readings.*member) entry[key] = *value;
    }
    for (const auto &[key, member] : counter_keys) {
      if (readings.*member != 0) entry[key] = readings.*member;
    }
  }
  return json;
}

ReadingsByBoard readings_in(const Json &json, const char *boards_key) {
  ReadingsByBoard boards;
  if (!json.contains(boards_key)) return boards;
  for (const auto &[name, entry] : json.at(boards_key).items()) {
    BoardReadings &readings = boards[name];
    for (const auto &[key, member] : sensor_keys) {
      if (entry.contains(key)) readings.*member = entry.at(key).get<std::int64_t>();
    }
    for (const auto &[key, member] : counter_keys)
      readings.*member = entry.value(key, std::uint64_t{0});
  }
  return boards;
}

void add_readings(const Readings &readings, Json &json) {
  if (readings.time == 0) return;
  Json &entry = json["readings"] = {{"time", readings.time}};
  if (!readings.boards.empty()) entry["boards"] = readings_to_json(readings.boards);
  if (!readings.pool_boards.empty()) entry["pool_boards"] = readings_to_json(readings.pool_boards);
}

Readings read_readings(const Json &json) {
  const auto time = json.value("time", std::int64_t{0});
  if (time == 0) return {};
  return {time, readings_in(json, "boards"), readings_in(json, "pool_boards")};
}

void carry_out(const ServiceOrder &order, const std::string &unit, std::int64_t now,
               NodeHealth &health) {
  if (order.reason.empty()) {
    std::erase_if(health.drains,
                  [&unit](const Outage &drain) { return unit_is_within(drain.unit, unit); });
    for (Outage &fault : health.findings.faults)
      fault.is_retry_asked = fault.is_retry_asked || unit_names_overlap(fault.unit, unit);
    return;
  }
  const auto known = std::ranges::find(health.drains, unit, &Outage::unit);
  if (known != health.drains.end()) {
    known->reason = order.reason;
  } else {
    health.drains.push_back({unit, order.reason, now});
  }
}

}  // namespace

Outages NodeHealth::outages() const {
  Outages all = findings.faults;
  append(all, drains);
  return all;
}

std::string as_reason(std::string_view text) {
  constexpr std::size_t longest = 300;
  const std::string line = on_one_line(text);
  // By way of JSON, which replaces what is not UTF-8, so that it reads back as it was written.
  return Json::parse(compact(line.size() > longest ? line.substr(0, longest) + "..." : line));
}

const Outage *find_outage(const Outages &outages, const std::string &unit) {
  const auto found = std::ranges::find_if(
      outages, [&unit](const Outage &outage) { return unit_is_within(unit, outage.unit); });
  return found != outages.end() ? &*found : nullptr;
}

std::string with_health(std::string_view extra, const NodeHealth &health) {
  Json json{{"version", health_version}};
  if (!health.findings.faults.empty()) json["faults"] = outages_to_json(health.findings.faults);
  if (!health.findings.cleaning.empty()) json["cleaning"] = health.findings.cleaning;
  if (!health.findings.channels.empty()) json["channels"] = health.findings.channels;
  if (!health.findings.working.empty()) json["working"] = health.findings.working;
  if (!health.drains.empty()) json["drains"] = outages_to_json(health.drains);
  if (health.order)
    json["order"] = {{"units", health.order->units}, {"reason", health.order->reason}};
  add_pools(health, json);
  add_readings(health.readings, json);
  if (health.freed) json["freed"] = *health.freed;
  return with_our_key(extra, compact(json));
}

Result<std::optional<NodeHealth>> find_health(std::string_view extra) try {
  const std::string_view text = find_our_key(extra);
  if (text.empty()) return std::nullopt;
  const Json json = parse_json(text);
  if (const auto version = json.at("version").get<std::int64_t>(); version != health_version) {
    return fail("its Extra has FPGA format version {}, and this release reads version {}", version,
                health_version);
  }
  NodeHealth health{{outages_in(json, "faults"), json.value("cleaning", Strings{}),
                     json.value("channels", std::set<Channel>{}), json.value("working", Strings{})},
                    outages_in(json, "drains"),
                    std::nullopt};
  if (json.contains("order")) {
    const Json &order = json.at("order");
    health.order = {order.at("units").get<Strings>(), order.value("reason", "")};
  }
  read_pools(json, health);
  if (json.contains("freed")) health.freed = json.at("freed").get<std::set<Channel>>();
  if (json.contains("readings")) health.readings = read_readings(json.at("readings"));
  return health;
} catch (const Json::exception &problem) {
  return fail("the FPGA key in its Extra is damaged (JSON error {})", problem.id);
}

NodeHealth take_write(NodeHealth known, const NodeHealth &written, std::int64_t now) {
  known.order.reset();
  known.freed.reset();
  // A write with neither is an administrator's, or that of a node on the last release, and says
  // all there is.
  if (written.freed || !written.order) {
    const Findings before = std::exchange(known.findings, written.findings);
    for (const Channel channel : before.channels) {
      if (written.freed && !written.freed->contains(channel))
        known.findings.channels.insert(channel);
    }
    known.pools = written.pools;
    known.readings = written.readings;
  }
  if (!written.order) return known;
  for (const std::string &unit : written.order->units) carry_out(*written.order, unit, now, known);
  return known;
}

}  // namespace sfpga
