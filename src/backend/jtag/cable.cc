// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/jtag/cable.h"

#include "backend/sysfs.h"
#include "backend/usb.h"

namespace sfpga::jtag {
namespace {

bool is_ftdi(const Path &device) { return usb::id_of(device).starts_with("0403:"); }

// The kernel makes a serial port for an FTDI chip's JTAG channel too.
bool is_on_jtag_channel(const DeviceNode &node, const Path &device, const Settings &settings) {
  const bool uses_second =
      settings.cable.ends_with("_b") || contains(Strings{"genesys2", "nexysVideo"}, settings.board);
  const Path interface = *Path(node.source).lexically_relative(device).begin();
  return is_ftdi(device) && !shares_its_console(device) &&
         interface.extension() == (uses_second ? ".1" : ".0");
}

Result<Strings> choose_cable(const Path &device, const Settings &settings) {
  // Only a sandbox's cable has this file, with the ADDRESS:PORT of its emulated board.
  if (const Strings place = split(sysfs::find(device / "xvc").value_or(""), ":"); place.size() == 2)
    return Strings{"--cable", "xvc-client", "--ip", place[0], "--port", place[1]};

  Strings options;
  const bool is_named = !settings.board.empty() || !settings.cable.empty();
  const std::string cable = is_named ? settings.cable : usb::usual_cable_name(device);
  if (!settings.board.empty()) options = {"--board", settings.board};
  if (!is_named && cable == "ft231X") options = {"--board", "ulx3s"};  // This tells the pins.
  if (!cable.empty()) append(options, {"--cable", cable});
  if (options.empty()) {
    return fail(
        "its cable {} is of no kind that we know; give the model a jtag.board or jtag.cable",
        quote(usb::id_of(device)));
  }
  if (cable == "usb-blasterII" && settings.firmware.empty())
    return fail("a USB-Blaster II needs Quartus's blaster_6810.hex; name it in jtag.firmware");
  if (is_ftdi(device)) {
    const auto bus = TRY(sysfs::read_number(device / "busnum"));
    const auto number = TRY(sysfs::read_number(device / "devnum"));
    append(options, {"--busdev-num", fmt::format("{}:{}", bus, number)});
  }
  return options;
}

}  // namespace

Result<UsbCable> find_cable(const BoardContext &board) {
  const Model &model = board.board.model;
  const auto settings = backend_settings<Settings>(model);
  UsbCable cable{
      TRY(usb::device_named(model.host, board.board.address)), unprobed(board.board), {}};
  // A board that is known by its serial keeps its cable, also in the port of another.
  const std::string by_serial = usb_by_serial + sysfs::find(cable.dir / "serial").value_or("");
  if (by_serial != board.board.address && contains(board.addresses, by_serial))
    return fail("its port has the cable of the board {}", quote(by_serial));

  // The cable's own device node comes first.
  for (const DeviceNode &node : TRY(sysfs::device_nodes_under(cable.dir, model.host.dev))) {
    const bool is_for_jtag = is_on_jtag_channel(node, cable.dir, settings);
    (is_for_jtag ? cable.devices.management : cable.devices.whole).push_back(node);
    if (!is_for_jtag && is_terminal(node) && cable.devices.jtag.console.empty())
      cable.devices.jtag.console = node.path;
  }
  if (cable.devices.whole.empty()) return fail("its cable has no device");
  cable.devices.jtag.cable = cable.node().path;

  const Result<Strings> chosen = choose_cable(cable.dir, settings);
  cable.devices.error = error_of(chosen);
  cable.options = chosen.value_or(Strings{});
  if (!settings.firmware.empty()) append(cable.options, {"--probe-firmware", settings.firmware});
  if (settings.frequency != 0)
    append(cable.options, {"--freq", std::to_string(settings.frequency)});
  if (settings.index != 0)
    append(cable.options, {"--index-chain", std::to_string(settings.index - 1)});
  cable.devices.jtag.options = join(cable.options, " ");
  return cable;
}

bool shares_its_console(const Path &device) {
  return contains(Strings{"0403:6001", "0403:6015"}, usb::id_of(device));
}

void return_channels(const Path &device) {
  const Path probe = device.parent_path().parent_path() / "drivers_probe";
  for (const Path &interface :
       is_ftdi(device) ? expand_glob(device, "*:*.*") : std::vector<Path>{}) {
    // A board without a console is of use all the same.
    if (!path_exists(interface / "driver"))
      static_cast<void>(sysfs::write(probe, interface.filename().native()));
  }
}

}  // namespace sfpga::jtag
