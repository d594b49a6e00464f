// SPDX-License-Identifier: GPL-2.0-or-later
// What must hold for any text that reaches these parsers. Each is false if something does not.
// The fuzzers look for such a text, and the unit tests replay what they have found.
#pragma once

#include "protocol/request.h"
#include "records/journal.h"
#include "records/node_extra.h"
#include "records/node_report.h"
#include "sched/needs.h"
#include "sched/request.h"
#include "slurm_text/slurm_settings.h"

namespace sfpga::test {

// What slurmctld does with designs that any client can send.
inline bool can_use_designs(const Designs &designs) {
  if (!check_well_formed(designs)) return true;
  std::vector<Board> boards(2);
  boards[0] = {"b0", "a", {}};
  boards[1] = {"b1", "b", {}};
  boards[1].model.region_types.resize(2);
  const Layout layout(boards);
  for (const std::string &type : {board_type, tenant_type}) {
    Needs needs({type, 2}, lists_by_task(designs).front(), "");
    if (needs.designs().size() > 2) break;  // check_designs() refuses that first.
    static_cast<void>(needs.place(layout, {}, 2, Placement::first_fit));
    static_cast<void>(needs.misfit(layout));
  }
  return std::ranges::all_of(designs,
                             [](const Design &design) { return is_plain_name(design.name()); });
}

// Job and step info, and all else that slurmctld reads back, such as AdminComment and Extra.
inline bool survives_as_job_info(std::string_view text) {
  if (const auto allocation = decode_allocation(text)) {
    if (decode_allocation(encode_allocation(*allocation)) != *allocation) return false;
    if (!find_record(with_record("", record_of(*allocation)))) return false;
  }
  if (const auto designs = decode_designs(text); designs && !can_use_designs(*designs))
    return false;
  if (const auto record = find_record(text).value_or(std::nullopt)) {
    if (!find_record(with_record(text, *record))) return false;
  }
  if (const auto report = decode_report(text)) {
    JobRecord record;
    record.nodes.push_back({report->node, {"b0"}, std::nullopt, "", {}});
    apply_report(*report, record);
    if (!find_record(with_record("", record))) return false;
  }
  if (const auto health = parse_extra(text).value_or(std::nullopt)) {
    const NodeExtra taken = take_write(*health, *health, 1);
    if (parse_extra(with_extra(text, taken)).value_or(std::nullopt) != taken) return false;
  }
  const std::string journal = encode_journal(decode_journal(text));
  return encode_journal(decode_journal(journal)) == journal;
}

inline bool survives_as_config(std::string_view text, const HostListExpander &expand) {
  static_cast<void>(parse_switch_parameters(text));
  static_cast<void>(parse_channel_count(text));
  const auto config = parse_config("fpga.yaml", std::string(text), expand);
  if (!config) return !config.error().message.empty();
  static_cast<void>(accounting_tres(*config));
  return std::ranges::all_of(config->groups, [](const NodeGroup &group) {
    const Layout &layout = group.layout;
    return layout.offers().size() <= Layout::most_offers &&
           std::ranges::all_of(layout.types(), [&layout](const TypeCount &type) {
             // Units of one type that overlapped would crash slurmctld.
             const auto bits = place(layout, {}, type.type, type.count, Placement::pack);
             return bits && std::ranges::all_of(*bits, [&](std::size_t bit) {
                      return std::ranges::none_of(layout.overlapping(bit), [&](std::size_t other) {
                        return other != bit && contains(*bits, other);
                      });
                    });
           });
  });
}

// Whatever is accepted names only the job's own ports, each once, and means the same when written
// out.
inline bool survives_as_links(std::string_view text) {
  for (const JobShape &shape : {JobShape{1, 1, 2}, JobShape{2, 2, 4}, JobShape{7, 3, 5}}) {
    const Member member{"n", std::vector<MemberUnit>(shape.units, {"b", "", shape.ports})};
    Network network{std::vector<Member>(shape.nodes, member), std::string(text)};
    const Result<Links> links = network.links();
    // What is refused at the start for another reason than the ports must be refused at submit.
    const Result<Drawing> at_submit = draw_links(text, {shape.nodes, shape.units});
    const bool is_taken =
        at_submit && draw_links(text, shape) && at_submit->ports_needed() <= shape.ports;
    if (is_taken != links.has_value()) return false;
    if (!links) continue;
    std::vector<Port> unused = network.ports();
    Strings items;
    for (const Link &link : *links) {
      for (const Port &port : std::set{link.from, link.to.value_or(link.from)}) {
        if (std::erase(unused, port) != 1) return false;
      }
      items.push_back(relative_name(link.from) + "-" + (link.to ? relative_name(*link.to) : "eth"));
    }
    network.spec = items.empty() ? no_links : join(items);
    if (network.links() != *links) return false;
  }
  return true;
}

// What users type into a job's options and script, most of which slurmctld reads.
inline bool survives_as_option(std::string_view text) {
  static_cast<void>(check_gres_spelling(text, "fpga_mgmt,fpga"));
  static_cast<void>(check_needs_no_plugin(text));
  static_cast<void>(cron_script_declines_gres(text));
  static_cast<void>(fpgas_in(text));
  static_cast<void>(may_satisfy(text, {"a"}));
  static_cast<void>(counted_features(text));
  static_cast<void>(names_task(text));
  static_cast<void>(with_pool_license(text, std::nullopt));
  if (const auto slots = parse_slot_request(text); slots && slots->count == 0) return false;
  constexpr std::size_t most_tasks = 100;
  if (const auto tasks = parse_array_tasks(text, most_tasks); tasks && tasks->size() > most_tasks)
    return false;
  return std::ranges::all_of(std::array{false, true}, [text](bool wanted) {
    const auto licenses = with_channel_license(text, wanted);
    return !licenses || names_channel_license(*licenses) == wanted;
  });
}

inline bool survives_as_message(std::string_view text) {
  if (const auto request = decode_request(text)) {
    const std::string again = encode_request(*request);
    if (decode_request(again).map(encode_request) != again || !can_use_designs(request->designs))
      return false;
  }
  const auto reply = decode_reply(text).map(encode_reply);
  return !reply || decode_reply(*reply).map(encode_reply) == *reply;
}

}  // namespace sfpga::test
