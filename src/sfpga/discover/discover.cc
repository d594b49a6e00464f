// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga discover: this node's boards, and how they differ from those in fpga.yaml.
#include "sfpga/discover/discover.h"
#include "backend/discovery.h"
#include "protocol/request.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "slurm/api/site_files.h"

namespace sfpga::cli {
namespace {

struct Change {
  std::string kind;
  std::string address;
  std::string unit;
  std::string detail;
};

// An empty file counts as none, since the shell makes one for `sfpga discover >fpga.yaml`.
Result<std::optional<Config>> existing_config(const Path &file) {
  if (!path_exists(file)) return std::nullopt;
  const std::string text = TRY(read_file(file));
  if (text.empty()) return std::nullopt;
  return std::optional(TRY(slurm::parse_site_config(file, text)));
}

// Finds the listed boards that sysfs does not show, by asking their own back ends.
Result<FoundBoards> find_by_config(const std::string &node, const std::vector<Board> &listed) {
  FoundBoards boards;
  Strings asked;
  for (const Board &board : listed) {
    const Model &model = board.model;
    if (model.can.is_in_sysfs) continue;
    if (!model.can.lists_its_boards) {
      FoundBoard found{board, "", {}, {}};
      complete_by_probe(found, node);
      if (found.state.devices.error.empty()) boards.push_back(found);
    } else if (!contains(asked, model.name)) {
      asked.push_back(model.name);
      append(boards, TRY(within("model " + model.name, list_boards(node, model))));
    }
  }
  return boards;
}

Strings differences(const Model &listed, const FoundBoard &found) {
  const Model &model = found.board.model;
  if (model.backend != listed.backend) {
    return {fmt::format("it is for the back end {}, and fpga.yaml says {}", model.backend,
                        listed.backend)};
  }
  if (!found.state.devices.error.empty()) return {found.state.devices.error};
  Strings texts;
  // A model without regions is no difference, since any board can be given out whole.
  if (model.can.shows_its_regions && region_count(listed) > 0 &&
      region_count(listed) != region_count(model)) {
    texts.push_back(fmt::format("it has {}, and fpga.yaml says {}",
                                counted(model.region_types.size(), "region"),
                                region_count(listed)));
  }
  if (const Status same = check_declared_shell(listed, found.state.shell); !same) {
    texts.push_back(same.error().message);
  }
  return texts;
}

std::vector<Change> compare(const std::vector<Board> &listed, const FoundBoards &boards) {
  std::vector<Change> changes;
  for (const Board &board : listed) {
    // A site's program may drive a card that sysfs shows too.
    auto found = std::ranges::find_if(boards, [&board](const FoundBoard &one) {
      return one.board.address == board.address && one.board.model.backend == board.model.backend;
    });
    if (found == boards.end()) {
      found = std::ranges::find(boards, board.address,
                                [](const FoundBoard &one) { return one.board.address; });
    }
    if (found == boards.end()) {
      changes.push_back({"lost", board.address, board.name, "model " + board.model.name});
    } else if (const Strings texts = differences(board.model, *found); !texts.empty()) {
      changes.push_back({"changed", board.address, board.name, join(texts, "; ")});
    }
  }
  for (const FoundBoard &found : boards) {
    if (contains(listed, found.board.address, &Board::address)) continue;
    changes.push_back({"added", found.board.address, "", "model " + found.board.model.name});
  }
  return changes;
}

// A board that sfpgad drives is read under the lock that its loads take.
void read_designs(FoundBoards &boards, const std::vector<Board> &listed, const Path &agent_dir) {
  for (FoundBoard &found : boards) {
    const auto board = std::ranges::find(listed, found.board.address, &Board::address);
    const bool is_driven = board != listed.end() && path_exists(agent_dir);
    complete_by_read_back(found, is_driven ? work_folder(agent_dir) / board->name : Path());
  }
}

Json board_to_json(const FoundBoard &found) {
  const BoardState &state = found.state;
  DeviceNodes management = state.devices.for_runtime;
  append(management, state.devices.management);
  const DeviceNodes devices = filtered(state.devices.of_part(whole_board), [&](const auto &node) {
    return !contains(management, node);
  });
  return {{"address", found.board.address},
          {"backend", found.board.model.backend},
          {"model", found.board.model.name},
          {"description", text_or_null(found.description)},
          {"part", text_or_null(found.board.model.part)},
          {"regions", region_count(found.board)},
          {"shell", state.shell.names},
          {"loaded", text_or_null(state.loaded_in(whole_board))},
          {"functions", found.functions},
          {"devices", paths_of(devices)},
          {"management", paths_of(management)},
          {"faults", state.faults_of(whole_board)},
          {"sensors", state.sensors},
          {"error", text_or_null(state.devices.error)}};
}

void print_boards_as_json(const FoundBoards &boards,
                          const std::optional<std::vector<Change>> &changes,
                          const std::string &yaml) {
  Json report{
      {"boards", Json::array()}, {"changes", changes ? Json::array() : Json()}, {"yaml", yaml}};
  for (const FoundBoard &found : boards) report["boards"].push_back(board_to_json(found));
  for (const auto &[kind, address, unit, detail] : changes.value_or(std::vector<Change>{})) {
    report["changes"].push_back(
        {{"change", kind}, {"address", address}, {"unit", text_or_null(unit)}, {"detail", detail}});
  }
  print_json(report);
}

// Prints the changes as comments, so that the output stays a valid fpga.yaml.
void print_changes(const Path &config_file, const std::vector<Change> &changes) {
  fmt::print("{}", yaml_comment(fmt::format("Compared with {}{}", config_file.native(),
                                            changes.empty() ? ", nothing differs." : ":")));
  for (const auto &[kind, address, unit, detail] : changes) {
    fmt::print("{}", yaml_comment(fmt::format("  {:<8} {}{}: {}", kind,
                                              unit.empty() ? "" : unit + " at ", address, detail)));
  }
  fmt::print("\n");
}

Result<std::string> write_yaml(const std::string &node, FoundBoards boards, const HostDirs &host,
                               const std::string &gres_conf, const Strings &notes) {
  Takeover takeover = gres_conf.empty() ? Takeover{} : TRY(take_over(gres_conf, node, boards));
  append(takeover.notes, notes);
  DeviceNodes known;
  for (const FoundBoard &found : boards) {
    append(known, found.state.devices.all());
    append(known, find_extra_devices(host, found.board.extra_devices_on(node)).nodes);
  }
  for (const Cable &cable : find_other_cables(host, known))
    takeover.notes.push_back(
        fmt::format("add {} to its board's extra_devices: {}", cable.entry, cable.description));
  for (const std::string &note : takeover.notes) warn(note);
  return discovered_yaml(node, boards, takeover);
}

}  // namespace

Result<int> discover(const Options &options, const std::string &sysfs,
                     const std::string &gres_conf) {
  const std::string node = options.node_name();
  if (!is_plain_name(node)) return fail("{} is not a node name", quote(node));
  const std::optional<Config> config = TRY(existing_config(options.config_file));
  HostDirs host = config ? config->host.on_node(node) : HostDirs{};
  if (!sysfs.empty()) host.sysfs = std::filesystem::absolute(sysfs);
  if (expand_glob(host.sysfs, "bus").empty() && expand_glob(host.sysfs, "class").empty()) {
    return fail("{} has neither 'bus' nor 'class', so it cannot stand for /sys", quote(host.sysfs));
  }

  const Layout *layout = config ? config->layout_of(node) : nullptr;
  const std::vector<Board> listed = layout != nullptr ? layout->boards() : std::vector<Board>{};
  FoundBoards boards = discover_boards(host);
  const Strings notes = settle_cables(node, host, listed, boards);
  const std::string yaml = TRY(write_yaml(node, boards, host, gres_conf, notes));

  std::optional<std::vector<Change>> changes;
  if (config) {
    append(boards, TRY(find_by_config(node, listed)));
    changes = compare(listed, boards);
  }

  int exit_code = 0;
  for (const FoundBoard &found : boards) {
    if (found.state.devices.error.empty()) continue;
    warn(fmt::format("the board at {} cannot be used: {}", found.board.address,
                     found.state.devices.error));
    exit_code = 1;
  }
  if (boards.empty()) warn("no FPGA was found in " + host.sysfs + "; is its driver loaded?");
  if (options.json) {
    read_designs(boards, listed, config ? agent_dir(*config, node) : Path());
    print_boards_as_json(boards, changes, yaml);
  } else {
    if (changes) print_changes(options.config_file, *changes);
    fmt::print("{}", yaml);
  }
  return exit_code;
}

}  // namespace sfpga::cli
