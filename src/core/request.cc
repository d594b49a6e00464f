// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/request.h"

#include "core/placement.h"

namespace sfpga {
namespace {

bool is_ours(const GresItem &item) {
  return item.name == gres_name || item.name == management_gres_name;
}

std::string spell(const Request &request) {
  return fmt::format("--gres=fpga:{}:{}", request.type, request.count);
}

Status check_size(const Config &config, const Request &request, std::uint32_t node_count) {
  std::size_t most = 0;
  std::size_t large_enough = 0;
  for (const NodeGroup &group : config.groups) {
    const std::size_t count = group.layout.count(request.type);
    most = std::max(most, count);
    if (count >= request.count) large_enough += group.nodes.size();
  }
  if (large_enough == 0) {
    return fail(
        "{} asks for {} on each node, and no node has more than {}; use at most {}, with "
        "more nodes (-N) if you need more",
        spell(request), request.count, most, spell({request.type, most}));
  }
  if (large_enough < node_count) {
    return fail("{} fits on {}, and the job asks for {}; use at most -N{}", spell(request),
                counted(large_enough, "node"), node_count, large_enough);
  }
  return {};
}

// Why some design does not fit some unit of the requested type, or empty.
std::string first_misfit(const Layout &layout, const Request &request, const Designs &designs,
                         DesignFit &fit) {
  for (std::size_t nth = 0; nth < designs.size(); ++nth) {
    for (const auto &[unit, type] : layout.offers()) {
      const Model &model = layout.boards()[unit.board].model;
      if (type != request.type) continue;
      if (const Status &fits = fit.check(nth, model, unit.part); !fits) {
        return misfit_message(designs[nth], unit.name, model, fits.error());
      }
    }
  }
  return "";
}

bool is_channel_license(std::string_view item) {
  return item.substr(0, item.find_first_of(":=")) == channel_license;
}

}  // namespace

bool names_fpga(const std::vector<GresItem> &items) { return std::ranges::any_of(items, is_ours); }

Result<Request> read_request(const Config &config, const std::vector<GresItem> &items,
                             std::uint32_t node_count) {
  std::optional<Request> request;
  for (const GresItem &item : items) {
    if (item.name == management_gres_name) {
      return fail(
          "management devices are closed to every job; for a whole board use "
          "--gres=fpga:board:1");
    }
    if (item.name != gres_name) continue;
    const Request next{item.type.empty() ? config.default_type : item.type, item.count};
    if (request) {
      return fail("a job names one FPGA type, once; use either {} or {}", spell(*request),
                  spell(next));
    }
    request = next;
  }
  if (!request) return fail("the job asks for no FPGA");

  const Strings types = config.types();
  if (const Strings withheld = contains(types, request->type) ? Strings{} : config.withheld();
      !withheld.empty()) {
    return fail("no board of type {} is on offer: {}", quote(request->type), join(withheld, "; "));
  }
  if (types.empty()) return fail("this cluster has no FPGAs: fpga.yaml lists no node");
  if (!contains(types, request->type)) {
    return fail("there is no FPGA type {}; use --gres=fpga:TYPE:N, where TYPE is one of {}",
                quote(request->type), join(types, ", "));
  }
  TRY(check_size(config, *request, node_count));
  return *request;
}

Status check_designs(const Config &config, const Request &request, const Designs &designs) {
  if (designs.size() > 1 && designs.size() != request.count) {
    return fail(
        "--fpga-bitstream lists {} designs for {} on each node; name one design for all "
        "units, or one for each",
        designs.size(), counted(request.count, "unit"));
  }
  for (const Design &design : designs) {
    // The catalogue's folder may be on a file system that slurmctld must not wait for.
    if (!design.is_users_own() && design.version.empty() &&
        !config.catalog.contains(design.catalog_name)) {
      return fail("the catalogue has no design {}; for a file, give its path",
                  quote(design.catalog_name));
    }
    if (config.is_region_type(request.type)) TRY(check_allowed_in_region(config, design));
  }
  return {};
}

Status check_allowed_in_region(const Config &config, const Design &design) {
  if (!design.is_users_own() || config.user_designs_on_regions) return {};
  return fail(
      "{} is your own file, and this site loads only catalogue designs into regions; "
      "name a catalogue design, or take a whole board with --gres=fpga:board:1",
      quote(design.path));
}

Result<std::string> check_designs_fit(const Config &config, const Request &request,
                                      const Designs &designs, std::uint32_t node_count) {
  DesignFit fit(designs);
  std::string misfit;
  std::size_t fitting_nodes = 0;
  for (const NodeGroup &group : config.groups) {
    const Layout &layout = group.layout;
    if (designs.empty() || layout.count(request.type) < request.count) continue;
    if (misfit.empty()) misfit = first_misfit(layout, request, designs, fit);
    if (place_designs(layout, {}, request.type, request.count, Placement::first_fit, fit)) {
      fitting_nodes += group.nodes.size();
    }
  }
  if (misfit.empty()) return "";
  if (fitting_nodes == 0) {
    return fail("no node has {} of type {} for this: {}", counted(request.count, "unit"),
                request.type, misfit);
  }
  if (fitting_nodes < node_count) {
    return fail("the designs fit on {}, and the job asks for {}: {}",
                counted(fitting_nodes, "node"), node_count, misfit);
  }
  return "the job will fail if it starts where only other units are free: " + misfit;
}

Result<std::string> with_channel_license(std::string_view licenses, bool wanted) {
  // From 25.05 Slurm takes a|b, but not together with the comma in front of ours.
  if (contains(licenses, '|') && (wanted || names_channel_license(licenses))) {
    return fail("an FPGA job cannot choose between licences with '|'; name the one that it needs");
  }
  Strings items = split(licenses, ",;");
  std::erase_if(items,
                [](const std::string &item) { return item.empty() || is_channel_license(item); });
  if (wanted) items.push_back(channel_license + ":1");
  return join(items);
}

bool names_channel_license(std::string_view licenses) {
  return std::ranges::any_of(split(licenses, ",;|"), is_channel_license);
}

}  // namespace sfpga
