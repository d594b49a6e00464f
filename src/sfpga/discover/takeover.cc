// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the boards that were found the names and the order that scripts know from gres.conf.
#include "sfpga/discover/discover.h"

#include <algorithm>
#include <set>

#include "sched/request.h"
#include "slurm/api/site_files.h"
#include "slurm_text/slurm_file.h"

namespace sfpga::cli {
namespace {

struct GresLine {
  std::string place;      // FILE:LINE
  std::string host_list;  // Empty for whichever node reads the file.
  std::string name;
  std::string type;
  std::vector<Strings> units;  // The files of each unit. A line that only counts has none.
};

Result<GresLine> read_line(const std::string &text) {
  auto pairs = TRY(read_pairs(text));
  GresLine line{"", pairs["nodename"], to_lower(pairs["name"]), pairs["type"], {}};
  if (!line.host_list.empty()) TRY(slurm::expand_host_list(line.host_list));
  const std::string files = pairs["file"] + pairs["files"];
  if (!pairs["multiplefiles"].empty())
    line.units = {TRY(slurm::expand_host_list(pairs["multiplefiles"]))};
  for (const std::string &file : files.empty() ? Strings{} : TRY(slurm::expand_host_list(files)))
    line.units.push_back({file});
  return line;
}

Result<std::vector<GresLine>> read_gres_conf(const Path &file) {
  std::vector<GresLine> lines;
  for (const auto &[place, text] : TRY(read_slurm_file(file, Includes::paths))) {
    lines.push_back(TRY(within(place, read_line(text))));
    lines.back().place = place;
  }
  return lines;
}

// gres.conf often names a link, such as one under /dev/dri/by-path.
bool is_among(const DeviceNodes &nodes, const std::string &file) {
  std::error_code missing;
  const Strings paths = paths_of(nodes);
  return contains(paths, file) ||
         contains(paths, std::filesystem::canonical(file, missing).native());
}

class Matcher {
 public:
  Matcher(FoundBoards &boards, Strings &notes) : boards_(boards), notes_(notes) {}

  void take(const GresLine &line) {
    for (const Strings &files : line.units) take_unit(line, files);
    if (line.units.empty() && line.name == gres_name) counting_lines_.push_back(line);
  }

  bool has_regions() const { return has_regions_; }

  void finish() {
    for (std::size_t index = 0; index < boards_.size(); ++index) {
      FoundBoard &found = boards_[index];
      if (contains(order_, index)) continue;
      if (counting_lines_.size() == 1) found.board.model.gres_type = counting_lines_[0].type;
      if (!counting_lines_.empty() || !found.state.devices.error.empty()) {
        order_.push_back(index);
      } else {
        notes_.push_back(fmt::format("the board at {} is not in gres.conf, and is left out",
                                     found.board.address));
      }
    }
    if (counting_lines_.size() > 1)
      notes_.emplace_back(
          "gres.conf has several types without File=; give each model its gres_type");
    boards_ = transformed(order_, [this](std::size_t index) { return boards_[index]; });
  }

 private:
  void take_unit(const GresLine &line, const Strings &files) {
    const auto found = std::ranges::find_if(boards_, [&files](const FoundBoard &one) {
      return std::ranges::any_of(files, [&one](const std::string &file) {
        return is_among(one.state.devices.all(), file);
      });
    });
    if (found == boards_.end()) {
      if (line.name == gres_name)
        note(line, quote(join(files)) + " belongs to no board that was found");
      return;
    }
    if (line.name != gres_name)
      note(line, fmt::format("scripts must now ask for {} by --gres=fpga, not {}",
                             found->board.address, quote(line.name)));
    const auto index = static_cast<std::size_t>(found - boards_.begin());
    if (!contains(order_, index)) order_.push_back(index);
    name_unit(*found, files, line.name == gres_name || !line.type.empty() ? line.type : line.name);
    for (const std::string &file : files) {
      if (is_among(found->state.devices.management, file)) {
        note(line, quote(file) + " is a management device, which no job will be able to open");
      } else if (!is_among(found->state.devices.all(), file)) {
        found->board.extra_devices[""].push_back(file);
      }
    }
  }

  // If gres.conf gave out one of a card's several ports by itself, the type goes to that region.
  void name_unit(FoundBoard &found, const Strings &files, const std::string &type) {
    const std::vector<DeviceNodes> &regions = found.state.devices.regions;
    Model &model = found.board.model;
    for (std::size_t region = 0; regions.size() > 1 && region < model.region_types.size();
         ++region) {
      if (!std::ranges::all_of(
              files, [&](const std::string &file) { return is_among(regions.at(region), file); }))
        continue;
      model.region_types[region] = type;
      has_regions_ = true;
      return;
    }
    model.gres_type = type;
  }

  void note(const GresLine &line, const std::string &text) {
    notes_.push_back(line.place + ": " + text);
  }

  FoundBoards &boards_;
  Strings &notes_;
  std::vector<std::size_t> order_;
  std::vector<GresLine> counting_lines_;
  bool has_regions_ = false;
};

}  // namespace

Result<Takeover> take_over(const Path &gres_conf, const std::string &node, FoundBoards &boards) {
  const std::vector<GresLine> lines = TRY(read_gres_conf(gres_conf));
  Takeover takeover;
  Matcher matcher(boards, takeover.notes);
  std::set<std::string> types;
  bool has_unnamed_nodes = false;
  for (const GresLine &line : lines) {
    if (line.host_list.empty() || contains(TRY(slurm::expand_host_list(line.host_list)), node))
      matcher.take(line);
    if (line.name != gres_name) continue;
    types.insert(line.type);
    has_unnamed_nodes = has_unnamed_nodes || line.host_list.empty();
    if (!line.host_list.empty() && !contains(takeover.plain_nodes, line.host_list))
      takeover.plain_nodes.push_back(line.host_list);
  }
  matcher.finish();

  if (matcher.has_regions()) takeover.default_type = tenant_type;
  // With gres.conf's only type as the default, --gres=fpga:1 finds the plain nodes too.
  if (types.size() == 1 && !types.begin()->empty()) takeover.default_type = *types.begin();
  if (types.size() > 1)
    takeover.notes.emplace_back(
        "gres.conf has several types, and --gres=fpga:N will go only to nodes that have "
        "default_type");
  if (has_unnamed_nodes)
    takeover.notes.emplace_back(
        "add the other nodes that have these lines to plain_nodes, until they are taken over");
  return takeover;
}

}  // namespace sfpga::cli
