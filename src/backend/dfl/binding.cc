// SPDX-License-Identifier: GPL-2.0-or-later
// Unbinds a card from dfl-pci, and binds it again. If a port is open when its card goes, the kernel
// crashes at that port's close.
#include "backend/dfl/card.h"

#include <fcntl.h>
#include <linux/fpga-dfl.h>
#include <sys/ioctl.h>

#include <set>
#include <thread>

#include "backend/dfl/record.h"
#include "backend/sysfs.h"
#include "util/document.h"

namespace sfpga::dfl {
namespace {

const std::string driver = "dfl-pci";
constexpr unsigned arrangement_version = 1;

// How the site has set the card up. The driver forgets this when it is unbound.
struct Arrangement {
  std::set<Part> released_ports;
  std::uint64_t virtual_functions = 0;
  // The driver, or "", of each virtual function and of each other function that has a port.
  std::map<std::string, std::string> drivers;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Arrangement, released_ports, virtual_functions,
                                                drivers)

Arrangement arrangement_of(const Card &card, const Path &function) {
  Arrangement arrangement;
  arrangement.virtual_functions = sysfs::find_number(function / "sriov_numvfs").value_or(0);
  for (const Path &other : card.other_functions) {
    if (!sysfs::link_name(other / "physfn").empty() || !port_folders(other).empty())
      arrangement.drivers[other.filename()] = sysfs::link_name(other / "driver");
  }
  for (const auto &[id, port] : card.ports) {
    if (port.function != function.filename()) arrangement.released_ports.insert(id);
  }
  return arrangement;
}

Status check_is_closed(const HostDirs &host, const Path &function) {
  std::vector<Path> folders = port_folders(function);
  for (const Path &other : sysfs::related_functions(host, function))
    append(folders, port_folders(other));
  folders.push_back(engine_folder(function));
  for (const Path &folder : folders) {
    // Without its driver a device has none of these files, and cannot be open.
    if (path_exists(folder / "id") || path_exists(folder / "ports_num"))
      TRY(open_exclusively(host.dev / folder.filename()));
  }
  return {};
}

// The driver releases a port only if it is closed, and checks that in the same step. So unlike a
// check before the unbinding, this leaves a job no moment in which to open the port.
Status release_ports(const HostDirs &host, const Path &function, const std::set<Part> &ports) {
  const Path folder = engine_folder(function);
  if (ports.empty() || !path_exists(folder / "ports_num")) return {};
  const FileDescriptor engine = TRY(open_exclusively(host.dev / folder.filename()));
  for (int port : ports) {
    // A card that reads all ones gives ids which the driver does not know.
    if (ioctl(engine.get(), DFL_FPGA_FME_PORT_RELEASE, &port) == 0 || errno == EINVAL) continue;
    if (errno == EBUSY) return fail("a program has port {} open; end it first", port);
    return fail_errno("cannot release port {}", port);
  }
  return {};
}

Status release_own_ports(const HostDirs &host, const Path &function) {
  std::set<Part> ports;
  for (const Path &folder : port_folders(function)) {
    if (const auto id = sysfs::find_number(folder / "id")) ports.insert(static_cast<Part>(*id));
  }
  return release_ports(host, function, ports);
}

// An empty `wanted` leaves the function without a driver.
Status set_driver(const HostDirs &host, const std::string &address, const std::string &wanted) {
  const Path function = TRY(within(address, sysfs::pci_function(host, address)));
  const Path drivers = Path(host.sysfs) / "bus/pci/drivers";
  const std::string bound = sysfs::link_name(function / "driver");
  if (bound == wanted) return {};
  if (!bound.empty()) TRY(sysfs::write(drivers / bound / "unbind", address));
  if (wanted.empty()) return {};
  // A driver such as vfio-pci knows no ids of its own.
  if (wanted != driver) TRY(sysfs::write(function / "driver_override", wanted));
  return sysfs::write(drivers / wanted / "bind", address);
}

Status arrange(const HostDirs &host, const Path &function, const Arrangement &arrangement) {
  TRY(release_ports(host, function, arrangement.released_ports));
  if (arrangement.virtual_functions > 0)
    TRY(sysfs::write(function / "sriov_numvfs", std::to_string(arrangement.virtual_functions)));
  for (const auto &[address, wanted] : arrangement.drivers) TRY(set_driver(host, address, wanted));
  return {};
}

}  // namespace

// Any program that lists FPGAs opens each port for a moment, hence the retries.
Result<FileDescriptor> open_exclusively(const Path &node) {
  for (int tries_left = 20;; --tries_left) {
    FileDescriptor held(open(node.c_str(), O_RDWR | O_EXCL | O_CLOEXEC));
    if (held) return held;
    if (errno != EBUSY) return fail_errno("cannot open {}", node.native());
    if (tries_left == 0) return fail("a program has {} open; end it first", node.native());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Status vacate(const BoardContext &board) {
  const HostDirs &host = board.board.model.host;
  Record record = TRY(Record::take(binding_record(board)));
  if (const auto function = sysfs::pci_function(host, board.board.address)) {
    TRY(check_is_closed(host, *function));
    TRY(release_own_ports(host, *function));
  }
  TRY(forget_missed_resets(board));
  TRY(finish_port_records(board));
  return record.finish();
}

Status bind_again(const BoardContext &board, InUse in_use) {
  const HostDirs &host = board.board.model.host;
  const std::string &address = board.board.address;
  const Path function = TRY(sysfs::pci_function(host, address));
  const FileDescriptor turn = TRY(await_turn_to_remake_devices(board));
  TRY(check_is_closed(host, function));
  Record record = TRY(Record::take(binding_record(board)));
  const Arrangement arrangement =
      record.unfinished().empty() ? arrangement_of(TRY(read_card(host, address)), function)
                                  : TRY(decode_document<Arrangement>(
                                        "its record", arrangement_version, record.unfinished()));
  // The driver cannot keep a job from opening the devices of the other functions.
  if (in_use == InUse::yes && !arrangement.drivers.empty())
    return fail("the card has virtual functions, so that must wait until the job has ended");

  TRY(record.begin(encode_document(arrangement_version, arrangement)));
  TRY(release_own_ports(host, function));
  // A port on another function has its own disable count there, so that function is unbound too.
  for (const Path &other : sysfs::related_functions(host, function)) {
    if (port_folders(other).empty()) continue;
    TRY(check_is_closed(host, function));
    TRY(set_driver(host, other.filename(), ""));
  }
  TRY(set_driver(host, address, ""));
  TRY(forget_missed_resets(board));
  TRY(set_driver(host, address, driver));
  TRY(arrange(host, function, arrangement));
  TRY(finish_port_records(board));
  return record.finish();
}

}  // namespace sfpga::dfl
