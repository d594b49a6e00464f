// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/request.h"

#include "model/links.h"
#include "model/type_names.h"
#include "util/nearest.h"

namespace sfpga {
namespace {

bool is_ours(const GresItem &item) {
  return item.name == gres_name || item.name == management_gres_name;
}

Status check_size(const Config &config, const std::vector<TypeCounts> &plain,
                  const Request &request, std::size_t node_count) {
  std::size_t most = 0;
  std::size_t large_enough = 0;
  for (const NodeGroup &group : config.groups) {
    const std::size_t count = group.layout.count(request.type);
    most = std::max(most, count);
    if (count >= request.count) large_enough += group.nodes.size();
  }
  for (const TypeCounts &types : plain) {
    most = std::max(most, count_of(types, request.type));
    if (count_of(types, request.type) >= request.count) ++large_enough;
  }
  if (large_enough == 0) {
    return fail(
        "{} asks for {} {}, and no node has more than {}; use at most {}, with more {} if you need "
        "more",
        spell({request}), request.count, request.is_per_task ? "for each task" : "on each node",
        most, spell({{request.type, most, request.is_per_task}}),
        request.is_per_task ? "tasks (-n)" : "nodes (-N)");
  }
  if (large_enough < node_count) {
    return fail("{} fits on {}, and the job asks for {}; use at most -N{}", spell({request}),
                counted(large_enough, "node"), node_count, large_enough);
  }
  return {};
}

Strings all_types(const Config &config, const std::vector<TypeCounts> &plain) {
  Strings types = config.types();
  append(types, transformed(flattened(plain), &TypeCount::type));
  return distinct(types);
}

Status check_type_exists(const Config &config, const Strings &types, const std::string &type) {
  if (contains(types, type)) return {};
  if (config.is_withheld_type(type) || (types.empty() && !config.withheld().empty()))
    return fail("no board of type {} is on offer: {}", quote(type), join(config.withheld(), "; "));
  if (types.empty()) return fail("this cluster has no FPGAs: fpga.yaml lists no node");
  return fail("there is no FPGA type {}{}; use --gres=fpga:TYPE:N, where TYPE is one of {}",
              quote(type), hint_at_type(config, type, types), join(types, ", "));
}

bool is_channel_license(std::string_view item) { return license_name(item) == channel_license; }

// Gives what an item with this unknown name may have meant, or "" if it is not about FPGAs.
std::string with_our_gres_name(const std::string &item, const std::string &name) {
  if (name == board_type || name == tenant_type) return gres_name + ":" + item;
  const std::string first = name.substr(0, name.find_first_of("-_/."));
  if (first == gres_name) return gres_name + ":" + item.substr(first.size() + 1);
  return nearest_name(name, {gres_name}).empty() ? "" : gres_name + item.substr(name.size());
}

// `item` has no "gres/" in front.
Status check_item_spelling(const std::string &item, const Strings &gres_types) {
  const Strings words = split(item, ":=");
  if (words.empty()) return {};
  const std::string &name = words[0];
  if (name != gres_name) {
    const std::string meant = contains(gres_types, name) ? "" : with_our_gres_name(item, name);
    if (meant.empty()) return {};
    return fail("--gres: there is no GRES {}{}; use --gres=fpga:TYPE:N", quote(name),
                did_you_mean(meant));
  }
  const std::string &last = words.back();
  const bool needs_count = words.size() > 2 || contains(item, '=') || last.empty();
  if (!needs_count || looks_like_count(trimmed(last.substr(last.starts_with('+') ? 1 : 0))))
    return {};
  const bool is_swapped = words.size() == 3 && looks_like_count(words[1]) && !last.empty();
  return fail("--gres: {} does not end in a count{}; use --gres=fpga:TYPE:N", quote(item),
              did_you_mean(is_swapped ? join({name, last, words[1]}, ":") : ""));
}

}  // namespace

Status check_gres_spelling(std::string_view gres, std::string_view gres_types) {
  constexpr std::string_view prefix = "gres/";
  for (const std::string &item : split(gres))
    TRY(check_item_spelling(item.substr(item.starts_with(prefix) ? prefix.size() : 0),
                            split(gres_types)));
  return {};
}

Status check_needs_no_plugin(std::string_view script) {
  for (const std::string &word : directives_of(script, "#SBATCH")) {
    if (!word.starts_with("--fpga")) continue;
    return fail(
        "the script has {}, which only sbatch reads; submit it with sbatch, or take that out and "
        "run 'sfpga load' or 'sfpga links set' in the job",
        quote(word));
  }
  return {};
}

bool cron_script_declines_gres(std::string_view script) {
  const Strings words = directives_of(script, "#SCRON");
  constexpr std::string_view option = "--gres=";
  std::string gres;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at].starts_with(option)) gres = words[at].substr(option.size());
    if (words[at] == "--gres" && at + 1 < words.size()) gres = words[at + 1];
  }
  return to_lower(gres) == "none";
}

bool names_fpga(const std::vector<GresItem> &items) { return std::ranges::any_of(items, is_ours); }

std::uint64_t unit_count(const Requests &requests) {
  std::uint64_t count = 0;
  for (const Request &request : requests) count += request.count;
  return count;
}

std::string spell(const Requests &requests) {
  if (requests.at(0).is_per_task)
    return fmt::format("--tres-per-task=gres/fpga:{}={}", requests[0].type, requests[0].count);
  Strings items;
  for (const Request &request : requests)
    items.push_back(fmt::format("fpga:{}:{}", request.type, request.count));
  return "--gres=" + join(items);
}

Status check_go_together(const Requests &requests) {
  if (requests.size() < 2) return {};
  if (std::ranges::any_of(requests, &Request::is_per_task)) {
    return fail(
        "a job that asks for FPGAs per task names one type, and none in --gres; use either {} or "
        "{}",
        spell({requests[0]}), spell({requests[1]}));
  }
  if (requests.size() > 2) {
    return fail("a job names at most two FPGA types; give {} to a further component, after ' : '",
                spell({requests[2]}));
  }
  if (requests[0].type != requests[1].type) return {};
  return fail("a job names each FPGA type once; use {}",
              spell({{requests[0].type, unit_count(requests)}}));
}

Result<Requests> read_requests(const Config &config, const std::vector<GresItem> &items,
                               std::size_t node_count, const std::vector<TypeCounts> &plain) {
  Requests requests;
  for (const GresItem &item : items) {
    if (item.name == management_gres_name) {
      return fail(
          "management devices are closed to every job; for a whole board use "
          "--gres=fpga:board:1");
    }
    if (item.name != gres_name) continue;
    requests.push_back(
        {item.type.empty() ? config.default_type : item.type, item.count, item.is_per_task});
  }
  if (requests.empty()) return fail("the job asks for no FPGA");
  TRY(check_go_together(requests));
  const Strings types = all_types(config, plain);
  for (const Request &request : requests) {
    TRY(check_type_exists(config, types, request.type));
    TRY(check_size(config, plain, request, node_count));
  }
  return requests;
}

Status check_list_length(const Requests &requests, std::size_t length) {
  if (length <= 1) return {};
  if (requests[0].is_per_task) {
    return fail(
        "with --tres-per-task, nodes differ in their number of units; name one design for all, or "
        "use --gres=fpga:{}:{}",
        requests[0].type, length);
  }
  if (length == requests.size() || length == unit_count(requests)) return {};
  return fail(
      "--fpga-bitstream lists {} designs for {} on each node; name one design for all units, {}or "
      "one for each",
      length, counted(unit_count(requests), "unit"),
      requests.size() > 1 ? "one for each type, " : "");
}

Designs designs_for(const Requests &requests, std::size_t nth, const Designs &designs) {
  if (designs.size() <= 1 || requests.size() == 1) return designs;
  if (designs.size() != unit_count(requests)) return {designs.at(nth)};
  const auto first =
      designs.begin() + static_cast<std::ptrdiff_t>(nth == 0 ? 0 : requests[0].count);
  return {first, first + static_cast<std::ptrdiff_t>(requests[nth].count)};
}

Status check_designs(const Config &config, const Requests &requests, const Designs &designs,
                     bool may_bring_designs) {
  const std::vector<Designs> lists = lists_by_task(designs);
  for (const Designs &list : lists) TRY(check_list_length(requests, list.size()));
  TRY(check_are_listed(config, designs));
  for (std::size_t nth = 0; !may_bring_designs && nth < requests.size(); ++nth) {
    if (!config.is_region_type(requests[nth].type)) continue;
    for (const Designs &list : lists) {
      for (const Design &design : designs_for(requests, nth, list)) TRY(check_is_approved(design));
    }
  }
  return {};
}

Status check_are_listed(const Config &config, const Designs &designs) {
  for (const Design &design : designs) {
    // The catalogue's folder may be on a file system that slurmctld must not wait for.
    if (!design.is_users_own() && design.version.empty() &&
        !config.catalog.contains(design.catalog_name)) {
      return fail("the catalogue has no design {}{}; for a file, give its path",
                  quote(design.catalog_name),
                  did_you_mean(design.catalog_name, keys_of(config.catalog)));
    }
  }
  return {};
}

Status check_is_approved(const Design &design) {
  if (!design.is_users_own()) return {};
  return fail(
      "{} is your own file, and this site loads only catalogue designs into regions for such a "
      "job; name a catalogue design, or take a whole board with --gres=fpga:board:1",
      quote(design.path));
}

Result<unsigned> ports_for_links(const Config &config, const Requests &requests,
                                 const std::string &spec, std::size_t node_count) {
  if (spec.empty()) return 0;
  if (!config.fabric.connects_ports())
    return fail("--fpga-links: fpga.yaml has no fabric that can make links");
  if (requests.at(0).is_per_task) {
    return fail(
        "--fpga-links needs as many units on each node; use --gres=fpga:{}:N in place of "
        "--tres-per-task",
        requests[0].type);
  }
  const auto draw = [&](unsigned ports) {
    return within("--fpga-links", draw_links(spec, {node_count, unit_count(requests), ports}));
  };
  const unsigned needed = TRY(draw(1)).ports_needed();
  // Some topologies take every port that there is, and can then clash with another item.
  unsigned most = 0;
  for (const NodeGroup &group : config.groups) {
    for (const auto &[unit, type] : group.layout.offers()) {
      if (contains(requests, type, &Request::type))
        most = std::max(most, port_count(group.layout.model_of(unit), unit.part));
    }
  }
  TRY(draw(most));
  return needed;
}

bool names_channel_gres(const Config &config, const std::vector<GresItem> &items) {
  return std::ranges::any_of(items, [&config](const GresItem &item) {
    return item.count > 0 && contains(config.fabric.channel_gres, item.name);
  });
}

Result<std::string> with_license(std::string_view licenses, const std::string &name,
                                 std::size_t count) {
  // From 25.05 Slurm takes a|b, but not together with the comma in front of ours.
  if (contains(licenses, '|') && (count > 0 || names_channel_license(licenses))) {
    return fail("an FPGA job cannot choose between licences with '|'; name the one that it needs");
  }
  Strings items = split(licenses, ",;");
  std::erase_if(items, [&name](const std::string &item) {
    return item.empty() || license_name(item) == name;
  });
  if (count > 0) items.push_back(fmt::format("{}:{}", name, count));
  return join(items);
}

Result<std::string> with_channel_license(std::string_view licenses, bool wanted) {
  return with_license(licenses, channel_license, wanted ? 1 : 0);
}

bool names_channel_license(std::string_view licenses) {
  return std::ranges::any_of(split(licenses, ",;|"), is_channel_license);
}

}  // namespace sfpga
