// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/node_extra.h"

#include <array>
#include <system_error>

#include <sys/random.h>

#include "model/board.h"
#include "records/shared_text.h"
#include "util/document.h"

namespace sfpga {
namespace {

using Json = nlohmann::ordered_json;

constexpr unsigned extra_version = 1;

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
  if (!json.contains(key)) return {};
  return transformed(json.at(key), [](const Json &entry) {
    return Outage{entry.at("unit").get<std::string>(), entry.value("reason", ""),
                  entry.value("since", std::int64_t{0}), entry.value("tries", 0U),
                  entry.value("retry", false)};
  });
}

Json run_to_json(const JobRun &job) { return {{"job", job.id}, {"started", job.started}}; }

JobRun run_from_json(const Json &json) {
  return {json.at("job").get<std::uint32_t>(), json.at("started").get<std::int64_t>()};
}

void add_pools(const NodeExtra &extra, Json &json) {
  if (!extra.pools.lost.empty()) json["lost"] = outages_to_json(extra.pools.lost);
  if (!extra.pools.busy.empty()) json["busy"] = extra.pools.busy;
  if (!extra.pools.stuck.empty()) json["stuck"] = extra.pools.stuck;
  if (extra.pools.beat != 0) json["beat"] = extra.pools.beat;
  if (!extra.held_slots.empty()) json["held"] = extra.held_slots;
  for (const JobRun &job : extra.pools.cut_off) json["cut_off"].push_back(run_to_json(job));
  for (const GivenUpJob &one : extra.given_up) {
    Json entry = run_to_json(one.job);
    entry["since"] = one.since;
    if (!one.slots.empty()) entry["slots"] = one.slots;
    json["given_up"].push_back(std::move(entry));
  }
  for (const auto &[unit, from, until] : extra.reserved)
    json["reserved"].push_back({{"unit", unit}, {"from", from}, {"until", until}});
  for (const SlotLease &lease : extra.leases) {
    Json entry{
        {"slot", lease.slot}, {"id", lease.id}, {"granted", lease.granted}, {"until", lease.until}};
    if (!lease.reason.empty() || lease.since != 0)
      entry.update({{"reason", lease.reason}, {"since", lease.since}});
    if (lease.must_load) entry["load"] = true;
    json["chores"].push_back(std::move(entry));
  }
  for (const LeaseReply &reply : extra.pools.replies) {
    Json entry{{"chore", reply.lease}, {"token", reply.token}, {"state", reply.state}};
    if (!reply.reason.empty()) entry["reason"] = reply.reason;
    json["words"].push_back(std::move(entry));
  }
}

void read_pools(const Json &json, NodeExtra &extra) {
  extra.pools.lost = outages_in(json, "lost");
  extra.pools.busy = json.value("busy", Strings{});
  extra.pools.stuck = json.value("stuck", Strings{});
  extra.pools.beat = json.value("beat", std::uint64_t{0});
  extra.held_slots = json.value("held", Strings{});
  extra.pools.cut_off = transformed(json.value("cut_off", Json::array()), run_from_json);
  for (const Json &entry : json.value("given_up", Json::array())) {
    extra.given_up.push_back({run_from_json(entry), entry.value("slots", Strings{}),
                              entry.value("since", std::int64_t{0})});
  }
  for (const Json &entry : json.value("reserved", Json::array())) {
    extra.reserved.push_back({entry.at("unit").get<std::string>(),
                              entry.at("from").get<std::int64_t>(),
                              entry.at("until").get<std::int64_t>()});
  }
  for (const Json &entry : json.value("chores", Json::array())) {
    extra.leases.push_back({entry.at("slot").get<std::string>(),
                            entry.at("id").get<std::uint64_t>(),
                            entry.value("granted", std::uint64_t{0}),
                            entry.value("until", std::int64_t{0}), entry.value("reason", ""),
                            entry.value("since", std::int64_t{0}), entry.value("load", false)});
  }
  for (const Json &entry : json.value("words", Json::array())) {
    extra.pools.replies.push_back(
        {entry.at("chore").get<std::uint64_t>(), entry.at("token").get<std::uint64_t>(),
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
                                  std::pair("faults", &BoardReadings::faults),
                                  std::pair("energy_j", &BoardReadings::energy_j)};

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

Json ended_to_json(const EndedJob &ended) {
  Json json = run_to_json(ended.job);
  if (!ended.energy_mj.empty()) json["energy_mj"] = ended.energy_mj;
  if (!ended.loaded.empty() || ended.load_ms > 0)
    json.update({{"loaded", ended.loaded}, {"load_ms", ended.load_ms}});
  if (ended.later_loads > 0 || ended.later_ms > 0)
    json.update({{"later_loads", ended.later_loads}, {"later_load_ms", ended.later_ms}});
  return json;
}

EndedJob ended_from_json(const Json &json) {
  constexpr std::uint64_t none = 0;
  return {run_from_json(json),
          json.value("energy_mj", Energies{}),
          json.value("loaded", Strings{}),
          json.value("load_ms", none),
          json.value("later_loads", none),
          json.value("later_load_ms", none)};
}

Json order_to_json(const DrainOrder &order) {
  Json json{{"units", order.units}, {"reason", order.reason}};
  if (!order.by.empty()) json["by"] = order.by;
  if (order.time_ms != 0) json["time_ms"] = order.time_ms;
  if (order.frees_slots) json["slots"] = true;
  return json;
}

DrainOrder order_from_json(const Json &json) {
  return {json.at("units").get<Strings>(), json.value("reason", ""), json.value("by", ""),
          json.value("time_ms", std::int64_t{0}), json.value("slots", false)};
}

void add_readings(const Readings &readings, Json &json) {
  if (readings.time == 0) return;
  Json &entry = json["readings"] = {{"time", readings.time}};
  if (!readings.boards.empty()) entry["boards"] = readings_to_json(readings.boards);
  if (!readings.pool_boards.empty()) entry["pool_boards"] = readings_to_json(readings.pool_boards);
  if (!readings.ended.empty()) entry["ended"] = transformed(readings.ended, ended_to_json);
}

Readings read_readings(const Json &json) {
  const auto time = json.value("time", std::int64_t{0});
  if (time == 0) return {};
  return {time, readings_in(json, "boards"), readings_in(json, "pool_boards"),
          transformed(json.value("ended", Json::array()), ended_from_json)};
}

void carry_out(const DrainOrder &order, const std::string &unit, std::int64_t now,
               NodeExtra &extra) {
  if (order.reason.empty()) {
    std::erase_if(extra.drains,
                  [&unit](const Outage &drain) { return unit_is_within(drain.unit, unit); });
    for (Outage &fault : extra.local.faults)
      fault.is_retry_asked = fault.is_retry_asked || unit_names_overlap(fault.unit, unit);
    return;
  }
  const auto known = std::ranges::find(extra.drains, unit, &Outage::unit);
  if (known != extra.drains.end()) {
    known->reason = order.reason;
  } else {
    extra.drains.push_back({unit, order.reason, now});
  }
}

}  // namespace

Outages NodeExtra::outages() const {
  Outages all = local.faults;
  append(all, drains);
  return all;
}

std::string as_reason(std::string_view text) {
  constexpr std::size_t longest = 300;
  const std::string line = on_one_line(text);
  // JSON replaces what is not UTF-8, so the reason goes through it now, to read back unchanged.
  return Json::parse(compact(line.size() > longest ? line.substr(0, longest) + "..." : line));
}

const Outage *find_outage(const Outages &outages, const std::string &unit) {
  const auto found = std::ranges::find_if(
      outages, [&unit](const Outage &outage) { return unit_is_within(unit, outage.unit); });
  return found != outages.end() ? &*found : nullptr;
}

std::string with_extra(std::string_view text, const NodeExtra &extra) {
  Json json{{"version", extra_version}};
  if (!extra.local.faults.empty()) json["faults"] = outages_to_json(extra.local.faults);
  if (!extra.local.cleaning.empty()) json["cleaning"] = extra.local.cleaning;
  if (!extra.local.channels.empty()) json["channels"] = extra.local.channels;
  if (!extra.local.working.empty()) json["working"] = extra.local.working;
  if (!extra.drains.empty()) json["drains"] = outages_to_json(extra.drains);
  if (extra.order) json["order"] = order_to_json(*extra.order);
  if (!extra.past_orders.empty())
    json["past_orders"] = transformed(extra.past_orders, order_to_json);
  if (extra.noted != 0) json["noted"] = extra.noted;
  if (!extra.local.shells.empty()) json["shells"] = extra.local.shells;
  if (!extra.held_units.empty()) json["held_units"] = extra.held_units;
  add_pools(extra, json);
  add_readings(extra.readings, json);
  if (extra.freed) json["freed"] = *extra.freed;
  return with_our_key(text, compact(json));
}

Result<std::optional<NodeExtra>> parse_extra(std::string_view node_text) try {
  const std::string_view text = find_our_key(node_text);
  if (text.empty()) return std::nullopt;
  const Json json = parse_json(text);
  if (const auto version = json.at("version").get<std::int64_t>(); version != extra_version) {
    return fail("its Extra has FPGA format version {}, and this release reads version {}", version,
                extra_version);
  }
  NodeExtra extra{{outages_in(json, "faults"), json.value("cleaning", Strings{}),
                   json.value("channels", std::set<Channel>{}), json.value("working", Strings{}),
                   json.value("shells", Fields{})},
                  outages_in(json, "drains"),
                  std::nullopt};
  if (json.contains("order")) extra.order = order_from_json(json.at("order"));
  extra.past_orders = transformed(json.value("past_orders", Json::array()), order_from_json);
  extra.noted = json.value("noted", std::int64_t{0});
  extra.held_units = json.value("held_units", Strings{});
  read_pools(json, extra);
  if (json.contains("freed")) extra.freed = json.at("freed").get<std::set<Channel>>();
  if (json.contains("readings")) extra.readings = read_readings(json.at("readings"));
  return extra;
} catch (const Json::exception &problem) {
  return fail("the FPGA key in its Extra is damaged (JSON error {})", problem.id);
}

void apply_update(const ExtraUpdate &update, NodeExtra &extra) {
  extra.readings = update.readings;
  if (!extra.past_orders.empty() && extra.past_orders.front().time_ms <= update.noted)
    extra.noted = update.noted;
  if (update.pools) extra.pools = *update.pools;
  if (!update.local) return;
  const LocalStatus before = std::exchange(extra.local, *update.local);
  for (const Channel channel : before.channels) {
    if (update.channels_in_use.contains(channel)) extra.local.channels.insert(channel);
  }
}

void add_withheld(const NodeExtra &more, NodeExtra &extra) {
  for (const Outage &fault : more.local.faults) {
    if (find_outage(extra.local.faults, fault.unit) == nullptr) extra.local.faults.push_back(fault);
  }
  extra.local.channels.insert(more.local.channels.begin(), more.local.channels.end());
  for (const std::string &slot : more.pools.stuck) {
    if (!contains(extra.pools.stuck, slot)) extra.pools.stuck.push_back(slot);
  }
}

NodeExtra take_write(NodeExtra known, const NodeExtra &written, std::int64_t now_ms) {
  known.order.reset();
  known.freed.reset();
  known.noted = 0;
  const std::int64_t last_order = known.past_orders.empty() ? 0 : known.past_orders.back().time_ms;
  std::erase_if(known.past_orders,
                [&written](const DrainOrder &order) { return order.time_ms <= written.noted; });
  // A text with neither `freed` nor `order` was written by hand, or by a node on the last release,
  // and says all there is.
  if (written.freed || !written.order) {
    const LocalStatus before = std::exchange(known.local, written.local);
    for (const Channel channel : before.channels) {
      if (written.freed && !written.freed->contains(channel)) known.local.channels.insert(channel);
    }
    known.pools = written.pools;
    known.readings = written.readings;
  }
  for (GivenUpJob &one : known.given_up) {
    if (contains(known.pools.cut_off, one.job) || (written.order && written.order->frees_slots))
      one.slots.clear();
  }
  if (!written.order || written.order->units.empty()) return known;
  for (const std::string &unit : written.order->units)
    carry_out(*written.order, unit, now_ms / 1000, known);

  // `sfpga resume` repeats its order until the node has tried it.
  DrainOrder done = *written.order;
  done.time_ms = last_order;
  if (contains(known.past_orders, done)) return known;
  constexpr std::size_t most_past_orders = 32;
  done.time_ms = std::max(now_ms, last_order + 1);
  if (known.past_orders.size() >= most_past_orders)
    known.past_orders.erase(known.past_orders.begin());
  known.past_orders.push_back(std::move(done));
  return known;
}

std::uint64_t fresh_number() {
  // JSON readers that have only doubles keep 53 bits.
  constexpr std::uint64_t bits = (std::uint64_t{1} << 53U) - 1;
  std::uint64_t number = 0;
  if (getentropy(&number, sizeof number) != 0)
    throw std::system_error(errno, std::generic_category());
  return (number & bits) | 1U;
}

}  // namespace sfpga
