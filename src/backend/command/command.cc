// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/command/command.h"

#include "backend/discovery.h"
#include "process/program.h"

namespace sfpga {
namespace {

namespace operation = command::operation;

using Json = nlohmann::json;

Json null_if_empty(const std::string &text) { return text.empty() ? Json() : Json(text); }

// A key that is null counts as left out.
template <typename T>
T member(const Json &object, const char *key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<T>() : T{};
}

// Runs the program, and has `read` take its reply apart.
template <typename Read>
auto ask_program(const BoardContext &board, const std::string &name, Json request, Read read)
    -> decltype(read(request)) {
  const Model &model = board.board.model;
  const auto settings = backend_settings<command::Settings>(model);
  request.update({{"node", board.node}, {"model", model.name}, {"settings", settings.settings}});
  if (!board.pool.empty())
    request.update({{"pool", board.pool}, {"properties", board.slot_properties}});
  const Strings &program = settings.program;
  const Json reply = TRY(ask_json_program(program, name, std::move(request)));
  try {
    return read(reply);
  } catch (const Json::exception &problem) {
    return fail("{} answered {} in the wrong form: {}", program[0], name, quote(problem.what()));
  }
}

Result<DeviceNodes> listed_devices(
    const Json &object, const char *key,
    Result<DeviceNode> (*describe)(const Path &) = existing_device_node) {
  DeviceNodes nodes;
  for (const std::string &path : member<Strings>(object, key)) {
    if (!path.starts_with('/') || contains(path, ',')) {
      return fail("its program lists the device {}, which is no absolute path without a comma",
                  quote(path));
    }
    nodes.push_back(TRY(describe(path)));
  }
  return nodes;
}

Result<DeviceNodes> read_part(const Json &object, Part part, BoardState &state) {
  if (!object.value("loaded", Json()).is_null())
    state.loaded[part] = object["loaded"].get<std::string>();
  for (const std::string &text : member<Strings>(object, "faults")) {
    state.faults.push_back({part, quote(text)});
  }
  return listed_devices(object, "devices");
}

Result<BoardState> read_probe(const Json &reply, const BoardContext &board) {
  const std::size_t region_count = board.board.model.region_types.size();
  BoardState state;
  state.devices.whole = TRY(read_part(reply, whole_board, state));
  state.devices.management = TRY(listed_devices(reply, "management"));
  if (board.pool.empty()) state.devices.files = TRY(listed_devices(reply, "files", existing_file));
  const auto regions = member<std::vector<Json>>(reply, "regions");
  // The program may leave out the regions of a pool's board, as nobody needs their devices here.
  if (regions.size() != region_count && (board.pool.empty() || !regions.empty())) {
    return fail("its program lists {}, and its model has {}", counted(regions.size(), "region"),
                region_count);
  }
  for (const Json &region : regions) {
    const auto part = static_cast<Part>(state.devices.regions.size());
    state.devices.regions.push_back(TRY(read_part(region, part, state)));
  }
  state.shell.names = member<Strings>(reply, "shell");
  for (const std::string &name : {sensor::temperature, sensor::power}) {
    if (reply.contains(name) && !reply[name].is_null())
      state.sensors[name] = reply[name].get<double>();
  }
  return state;
}

class Command : public Backend {
 public:
  using Backend::Backend;

  Result<BoardState> probe() override {
    return ask_program(context(), "probe", about(whole_board),
                       [this](const Json &reply) { return read_probe(reply, context()); });
  }

  // If sysfs shows no devices, the former ones count, since only the site's program knows better.
  DeviceNodes devices_unprobed(const Strings &former) const override {
    DeviceNodes nodes = Backend::devices_unprobed(former);
    for (const std::string &path : nodes.empty() ? former : Strings{}) {
      if (const auto node = existing_device_node(path)) nodes.push_back(*node);
    }
    return nodes;
  }

  Status check(Part part, const OpenImage &image) override {
    return offers(operation::check) ? run(operation::check, about(part, image)) : Status{};
  }
  Status load(Part part, const OpenImage &image) override {
    return run("load", about(part, image));
  }
  Status blank(Part part) override {
    return offers(operation::blank) ? run(operation::blank, about(part)) : Status{};
  }
  Status reset(Part part) override { return run(operation::reset, about(part)); }
  Status scrub(Part part) override { return run(operation::scrub, about(part)); }

 private:
  bool offers(const std::string &name) const { return contains(settings_.operations, name); }

  Json about(Part part) const {
    Json request{{"address", board().address},
                 {"unit", unit_name(board(), part)},
                 {"region", part == whole_board ? Json() : Json(part)}};
    if (!context().pool.empty()) request["board"] = board().name;
    return request;
  }

  Json about(Part part, const OpenImage &image) const {
    Json request = about(part);
    request["image"] = {{"path", image.image.path},
                        {"design", image.label},
                        {"format", image.identity.facts.format},
                        {"uuid", null_if_empty(image.identity.facts.uuid)},
                        {"platform", null_if_empty(image.identity.facts.platform)},
                        {"sha256", null_if_empty(image.image.sha256)}};
    return request;
  }

  Status run(const std::string &name, const Json &request) const {
    return ask_program(context(), name, request, [](const Json &) { return Status{}; });
  }

  const command::Settings settings_ = backend_settings<command::Settings>(model());
};

Result<FoundBoards> discover_command(const std::string &node, const Model &model) {
  const auto read = [&](const Json &reply) -> Result<FoundBoards> {
    FoundBoards boards;
    for (const Json &entry : reply.at("boards")) {
      const auto address = entry.at("address").get<std::string>();
      FoundBoard &found = boards.emplace_back();
      found.board = {"", pci_address(address).value_or(address), model};
      found.description = member<std::string>(entry, "description");
      complete_by_probe(found, node);
    }
    return boards;
  };
  return ask_program({node, {"", "", model}, {}}, operation::discover, Json::object(), read);
}

}  // namespace

Implementation command::implementation() { return {make_as<Command>, nullptr, discover_command}; }

}  // namespace sfpga
