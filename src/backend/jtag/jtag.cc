// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/jtag/jtag.h"

#include <unistd.h>

#include "backend/discovery.h"
#include "backend/jtag/families.h"
#include "backend/jtag/loader.h"
#include "backend/sysfs.h"
#include "backend/usb.h"

namespace sfpga {
namespace {

// The loader has all of a file in memory, and never ends with one of less than 100 bytes.
constexpr std::uint64_t smallest_image = 100;
constexpr std::uint64_t largest_image = std::uint64_t{64} << 20U;

std::string name_of(const jtag::Chip &chip) {
  const std::string known = part_of_whole_idcode(chip.idcode);
  return known.empty() ? chip.model : known;
}

// An AMD .bit goes without its header, which we have read already.
std::string loaders_type(const std::string &format) {
  return format == image_format::bit       ? image_format::bin
         : format == image_format::lattice ? image_format::bit
                                           : format;
}

// The loader takes a channel from its serial driver, and the port then gets the lowest free number.
// That matters only for a console, so the boards take turns only if one of those is at stake.
Result<FileDescriptor> await_turn(const BoardContext &board) {
  const bool matters = std::ranges::any_of(usb::devices(board.board.model.host), [](auto &device) {
    return jtag::shares_its_console(device) && usb::is_jtag_cable(device);
  });
  return matters ? await_turn_to_remake_devices(board) : FileDescriptor();
}

class Jtag : public Backend {
 public:
  using Backend::Backend;

  // A job may be using the cable, so this asks only sysfs.
  Result<BoardState> probe() override {
    BoardState state;
    const Result<jtag::UsbCable> cable = jtag::find_cable(context());
    state.devices = cable ? cable->devices : unprobed(board());
    state.devices.is_unplugged = !cable;
    if (state.devices.error.empty())
      state.devices.error = cable ? error_of(jtag::find_loader(model())) : error_of(cable);
    return state;
  }

  DeviceNodes devices_unprobed(const Strings & /*former*/) const override {
    // Of two cables with its serial, neither may be left open.
    const HostDirs &host = model().host;
    const std::vector<Path> cables =
        filtered(usb::devices_named(host, board().address), std::not_fn(usb::is_hub));
    return flattened(cables, [&host](const Path &cable) {
      return sysfs::device_nodes_under(cable, host.dev).value_or(DeviceNodes{});
    });
  }

  Status check(Part /*part*/, const OpenImage &image) override {
    const Identity &identity = image.identity;
    if (identity.payload_size > largest_image)
      return fail("it is larger than {} MiB", largest_image >> 20U);
    if (identity.payload_size < smallest_image && identity.facts.format != image_format::svf)
      return fail("it is too short to configure an FPGA");
    return {};
  }

  Status load(Part /*part*/, const OpenImage &image) override {
    const std::string &format = image.identity.facts.format;
    const FileDescriptor turn = TRY(await_turn(context()));
    TRY(as_node_fault(check_chip()));
    std::string data = TRY(whole_payload(image, WordOrder::normal));
    if (format == image_format::svf) data += jtag::svf_to_flush(model());
    TRY(jtag::send_to_chip(context(), loaders_type(format), data));
    const std::string check = jtag::svf_to_check_done(model());
    if (check.empty() || jtag::send_to_chip(context(), image_format::svf, check)) return {};
    TRY(as_node_fault(check_chip()));
    return fail("the FPGA has not started it, as DONE is low; it is damaged{} or for another part",
                format == image_format::rbf ? ", compressed" : "");
  }

  Status blank(Part /*part*/) override {
    const FileDescriptor turn = TRY(await_turn(context()));
    TRY(check_chip());
    return within("the FPGA does not show that it is erased",
                  jtag::send_to_chip(context(), image_format::svf, jtag::svf_to_erase(model())));
  }

 private:
  // Boards get swapped, and an instruction of one maker's means something else to another's.
  Status check_chip() const {
    const jtag::Chip chip = TRY(jtag::detect_chip(context()));
    const std::string known = part_of_whole_idcode(chip.idcode);
    const bool is_lattices = maker_of(model().idcode) == Maker::lattice && !known.empty();
    if (canonical_idcode(chip.idcode) == model().idcode &&
        (!is_lattices || is_same_part(known, model().part)))
      return {};
    return fail("its cable leads to the part {}, and fpga.yaml says {}", quote(name_of(chip)),
                quote(model().part.empty() ? model().idcode : model().part));
  }
};

FoundBoards discover_cables(const HostDirs &host) {
  FoundBoards boards;
  for (const Path &device : usb::devices(host)) {
    if (usb::usual_cable_name(device).empty()) continue;
    FoundBoard &found =
        boards.emplace_back(found_board("jtag", "jtag", usb::name_of(host, device), host));
    found.description = fmt::format("{} {} in the port {}", usb::product_of(device),
                                    usb::id_of(device), device.filename().native());
    const Result<jtag::UsbCable> cable = jtag::find_cable({"", found.board, {}});
    if (cable) found.state.devices = cable->devices;
    if (!cable) found.state.devices.error = cable.error().message;
  }
  return boards;
}

Status read_part_from_chip(FoundBoard &found) {
  Model &model = found.board.model;
  if (geteuid() != 0) return fail("only root can ask it");
  const Result<DeviceNode> cable = existing_device_node(found.state.devices.jtag.cable);
  if (!cable || !has_same_numbers(*cable, found.state.devices.whole.at(0)))
    return fail("its cable is not on this host");
  const jtag::Chip chip = TRY(jtag::detect_chip({"", found.board, {}}));
  model.part = part_of_whole_idcode(chip.idcode);
  model.idcode = canonical_idcode(chip.idcode);
  model.name = to_lower(plain_base_name(split(name_of(chip), "/").at(0)));
  note_abilities(model);
  return {};
}

}  // namespace

Implementation jtag::implementation() {
  return {make_as<Jtag>, discover_cables, nullptr, read_part_from_chip};
}

}  // namespace sfpga
