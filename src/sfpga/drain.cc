// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga drain and sfpga resume. slurmctld carries the order out, so the node need not be up.
#include <cstdlib>
#include <thread>

#include <unistd.h>

#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "sfpga/view/cluster_map.h"
#include "slurm/api/cluster.h"
#include "slurm/api/node_rpc.h"
#include "util/clock.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_wait = 30s;

Strings withheld_slots(const NodeExtra &extra) {
  return flattened(extra.given_up, &GivenUpJob::slots);
}

bool is_carried_out(const DrainOrder &order, const NodeExtra &extra) {
  if (order.frees_slots) return withheld_slots(extra).empty();
  return std::ranges::all_of(order.units, [&](const std::string &unit) {
    const auto is_its = [&](const Outage &drain) {
      return order.reason.empty() ? unit_is_within(drain.unit, unit)
                                  : drain.unit == unit && drain.reason == order.reason;
    };
    return std::ranges::any_of(extra.drains, is_its) != order.reason.empty();
  });
}

// The order for one node. Another writer of Extra can undo it, so it is sent until it shows.
class NodeOrder {
 public:
  NodeOrder(std::string node, DrainOrder order)
      : node_(std::move(node)), order_(std::move(order)) {}

  const std::string &node() const { return node_; }
  const NodeExtra &extra() const { return extra_; }
  const Strings &freed_slots() const { return freed_slots_; }
  bool is_taken() const { return is_taken_; }
  bool is_done() const { return is_taken_ && !awaits_recovery(); }

  Status advance() {
    NodeRecord record = TRY(slurm::read_extra(node_));
    extra_ = record.extra;
    // A write would carry along what slurmctld has not taken yet, which could be old by then.
    if (extra_.order || extra_.freed) return {};
    is_taken_ = is_taken_ || (is_sent_ && is_carried_out(order_, extra_));
    if (is_taken_ && !may_be_lost()) return {};
    if (!is_taken_) faults_before_ = extra_.local.faults;
    if (order_.frees_slots) freed_slots_ = withheld_slots(extra_);
    record.extra.order = order_;
    is_sent_ = true;
    sent_at_ = Clock::now();
    return slurm::write_extra(node_, record);
  }

 private:
  // An order to resume a unit that is not drained leaves no trace until the node has tried it.
  bool may_be_lost() const {
    return awaits_recovery() && is_carried_out(order_, extra_) && Clock::now() >= sent_at_ + 10s;
  }

  bool awaits_recovery() const {
    return order_.reason.empty() &&
           std::ranges::any_of(extra_.local.faults, [this](const Outage &fault) {
             const auto before = std::ranges::find(faults_before_, fault.unit, &Outage::unit);
             const auto overlaps = std::bind_front(unit_names_overlap, fault.unit);
             return std::ranges::any_of(order_.units, overlaps) && before != faults_before_.end() &&
                    before->tries == fault.tries;
           });
  }

  std::string node_;
  DrainOrder order_;
  NodeExtra extra_;
  Outages faults_before_;
  Strings freed_slots_;
  Clock::time_point sent_at_;
  bool is_sent_ = false;
  bool is_taken_ = false;
};

Status run(std::vector<NodeOrder> &orders) {
  const auto give_up = Clock::now() + longest_wait;
  while (!std::ranges::all_of(orders, &NodeOrder::is_done) && Clock::now() < give_up) {
    for (NodeOrder &one : orders) {
      if (!one.is_done()) TRY(one.advance());
    }
    std::this_thread::sleep_for(100ms);
  }
  return {};
}

// Gives false if a unit is not as ordered, such as a resumed one that is still out of service.
bool print_outcome(const Options &options, const std::vector<NodeOrder> &orders,
                   const DrainOrder &order) {
  bool is_as_ordered = true;
  Json units = Json::array();
  for (const NodeOrder &one : orders) {
    for (const std::string &unit : order.units) {
      const auto out = unavailability(one.extra(), unit);
      is_as_ordered = is_as_ordered && out.has_value() != order.reason.empty();
      units.push_back({{"node", one.node()},
                       {"unit", unit},
                       {"in_service", !out},
                       {"reason", out ? Json(out->reason) : Json()},
                       {"since", out ? Json(out->since) : Json()}});
      if (options.json) continue;
      fmt::print("{} {} is {}\n", one.node(), unit,
                 out ? out->state + ": " + on_one_line(out->reason) : "in service");
    }
    if (!one.is_done()) warn(one.node() + " has not finished trying; see 'sfpga list' later");
  }
  if (options.json) print_json({{"units", units}});
  return is_as_ordered;
}

void print_freed_slots(const Options &options, const std::vector<NodeOrder> &orders) {
  Json slots = Json::array();
  for (const NodeOrder &one : orders) {
    for (const std::string &slot : one.freed_slots())
      slots.push_back({{"node", one.node()}, {"slot", slot}});
    if (options.json) continue;
    if (one.freed_slots().empty()) {
      fmt::print("no slot is withheld for {}\n", one.node());
    } else {
      fmt::print("no longer withheld for {}: {}\n", one.node(),
                 on_one_line(join(one.freed_slots())));
    }
  }
  if (options.json) print_json({{"slots", slots}});
}

std::string administrator() {
  const char *behind = getuid() == 0 ? std::getenv("SUDO_USER") : nullptr;
  return as_reason(behind != nullptr ? behind : slurm::user_name(getuid()));
}

Result<std::vector<NodeOrder>> give_order(const Options &options, const std::string &nodes,
                                          const DrainOrder &order) {
  const Config config = TRY(slurm::load_config(options.config_file));
  std::vector<NodeOrder> orders;
  for (const std::string &node : TRY(slurm::expand_host_list(nodes))) {
    for (const std::string &unit : order.units) TRY(unit_of(config, node, unit));
    if (order.frees_slots && !config.reaches_a_pool(node)) return fail("{} reaches no pool", node);
    orders.emplace_back(node, order);
  }
  if (orders.empty()) return fail("name a node");
  slurm::initialise();
  const std::string subject = order.frees_slots ? "slots" : join(order.units);
  TRY(with_progress((order.reason.empty() ? "resuming " : "draining ") + subject,
                    [&orders] { return run(orders); }));
  for (const NodeOrder &one : orders) {
    if (!one.is_taken())
      return fail("slurmctld has not taken the order for {}; run 'sfpga check'", one.node());
  }
  return orders;
}

Result<int> order_units(const Options &options, const std::string &nodes, const DrainOrder &order) {
  return print_outcome(options, TRY(give_order(options, nodes, order)), order) ? 0 : 1;
}

}  // namespace

Result<int> drain(const Options &options, const std::string &nodes, const Strings &units,
                  const std::string &reason) {
  if (trimmed(reason).empty()) return fail("--reason is empty; say why");
  return order_units(options, nodes, {units, as_reason(reason), administrator()});
}

Result<int> resume(const Options &options, const std::string &nodes, const Strings &units) {
  return order_units(options, nodes, {units, "", administrator()});
}

Result<int> resume_slots(const Options &options, const std::string &nodes) {
  const DrainOrder order{.units = {}, .reason = "", .frees_slots = true};
  print_freed_slots(options, TRY(give_order(options, nodes, order)));
  return 0;
}

}  // namespace sfpga::cli
