// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/usb.h"

#include "backend/sysfs.h"
#include "model/design.h"

namespace sfpga::usb {

std::vector<Path> devices(const HostDirs &host) {
  return filtered(list_folder(Path(host.sysfs) / "bus/usb/devices"),
                  [](const Path &device) { return path_exists(device / "idVendor"); });
}

std::vector<Path> devices_named(const HostDirs &host, const std::string &name) {
  return filtered(devices(host), [&name](const Path &device) {
    return name == usb_by_port + device.filename().native() ||
           name == usb_by_serial + sysfs::find(device / "serial").value_or("");
  });
}

Result<Path> device_named(const HostDirs &host, const std::string &name) {
  const std::vector<Path> found = devices_named(host, name);
  if (found.empty()) return fail("it is not plugged in");
  if (found.size() > 1) return fail("several cables have that serial; name it by usb-port");
  if (is_hub(found.front())) return fail("it is a hub; name the cable behind it");
  return found.front();
}

// All USB-Blaster clones have one serial, and a USB-Blaster II has another before its firmware.
std::string name_of(const HostDirs &host, const Path &device) {
  const std::string serial = sysfs::find(device / "serial").value_or("");
  const bool is_its_own = is_plain_name(serial) && !id_of(device).starts_with("09fb:") &&
                          devices_named(host, usb_by_serial + serial).size() == 1;
  return is_its_own ? usb_by_serial + serial : printable(usb_by_port + device.filename().native());
}

std::string id_of(const Path &device) {
  return sysfs::find(device / "idVendor").value_or("") + ":" +
         sysfs::find(device / "idProduct").value_or("");
}

std::string product_of(const Path &device) {
  return sysfs::find(device / "product").value_or(device.filename());
}

bool is_hub(const Path &device) { return sysfs::find(device / "bDeviceClass") == "09"; }

std::string usual_cable_name(const Path &device) {
  const std::map<std::string, std::string> by_id{
      {"0403:6010", "ft2232"},       {"0403:6011", "ft4232"},        {"0403:6014", "ft232"},
      {"09fb:6001", "usb-blaster"},  {"09fb:6010", "usb-blasterII"}, {"09fb:6810", "usb-blasterII"},
      {"0547:1002", "anlogicCable"}, {"336c:1002", "anlogicCable"},  {"1209:c0ca", "dirtyJtag"},
      {"1a86:55dd", "ch347_jtag"}};
  const std::string id = id_of(device);
  const bool is_digilents = sysfs::find(device / "manufacturer") == "Digilent";
  if (is_digilents && id == "0403:6010") return "digilent";
  if (is_digilents && id == "0403:6014") return "digilent_hs2";
  // Most devices with this chip are plain serial ports.
  if (id == "0403:6015" && product_of(device).starts_with("ULX3S")) return "ft231X";
  return by_id.contains(id) ? by_id.at(id) : "";
}

bool is_jtag_cable(const Path &device) {
  const Strings xilinx_altera_digilent{"03fd", "09fb", "1443"};
  return contains(xilinx_altera_digilent, id_of(device).substr(0, 4)) ||
         !usual_cable_name(device).empty();
}

}  // namespace sfpga::usb
