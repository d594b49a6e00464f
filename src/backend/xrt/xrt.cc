// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/xrt/xrt.h"

#include <thread>

#include "backend/program.h"
#include "backend/sysfs.h"
#include "backend/xrt/library.h"

namespace sfpga {
namespace {

bool is_user_function(const HostDirs &host, const Path &function) {
  return path_exists(function / "user_pf") || sysfs::has_driver(host, function, "xocl");
}

bool is_management_function(const HostDirs &host, const Path &function) {
  return path_exists(function / "mgmt_pf") || sysfs::has_driver(host, function, "xclmgmt");
}

// A sub-device's folder has a suffix that varies.
Path attribute(const Path &function, const std::string &pattern) {
  return sysfs::first_match(function, pattern);
}

// Beside the render node, those that XRT's own udev rules open to all.
bool is_for_users(const std::string &node) {
  return contains(
      Strings{"xvc_pub", "dma.qdma", "aximm_mon", "accel_mon", "axistream_mon", "trace_fifo_lite",
              "trace_fifo_full", "trace_funnel", "trace_s2mm", "accel_deadlock"},
      node.substr(0, node.rfind(".u")));
}

Result<BoardDevices> read_alveo_devices(const HostDirs &host, const Path &function) {
  BoardDevices devices;
  for (const DeviceNode &node : TRY(sysfs::device_nodes_under(function, host.dev))) {
    const std::string name = Path(node.path).filename();
    if (name.starts_with("renderD")) {
      devices.whole.insert(devices.whole.begin(), node);
    } else {
      (is_for_users(name) ? devices.whole : devices.management).push_back(node);
    }
  }
  for (const Path &other : sysfs::related_functions(host, function)) {
    if (!is_management_function(host, other)) continue;
    append(devices.management, TRY(sysfs::device_nodes_under(other, host.dev)));
  }
  return devices;
}

Status read_alveo_shell(const Path &function, ShellFacts &shell) {
  if (const auto name = sysfs::find(attribute(function, "rom.*/VBNV")); name > "") {
    shell.names.push_back(canonical_id(*name));
  }
  // Old shells fail this read, and are known by a timestamp instead.
  const Strings uuids = split(sysfs::find(function / "interface_uuids").value_or(""), "\n");
  for (const std::string &uuid : uuids) {
    if (!is_uuid(uuid)) return fail("interface_uuids holds {}, not a uuid", quote(uuid));
    shell.names.push_back(canonical_id(uuid));
  }
  if (uuids.empty()) {
    shell.rom_timestamp = sysfs::find_number(attribute(function, "rom.*/timestamp")).value_or(0);
  }
  return {};
}

// A line for each slot, which some versions start with its number.
std::string loaded_xclbins(const std::string &text) {
  Strings uuids;
  for (const std::string &word : split(text, " \n")) {
    if (is_uuid(word) && word.find_first_not_of("0-") != std::string::npos) {
      uuids.push_back(canonical_id(word));
    }
  }
  return join(uuids);
}

bool is_online(const Path &function) {
  return sysfs::find_number(function / "ready") == 1U &&
         sysfs::find_number(function / "dev_offline").value_or(0) == 0;
}

void read_alveo_health(const Path &function, BoardState &state) {
  if (!is_online(function)) state.faults.push_back({whole_board, "it is offline or not ready"});
  const std::initializer_list<std::pair<const char *, const char *>> alarms = {
      {"device_bad_state", "its driver has it in a bad state"},
      // Not detected_status, which remembers a trip over any reset.
      {"firewall.*/status", "its firewall has tripped"},
      {"mig.*/ecc_ue_cnt", "its memory has errors that ECC could not correct"}};
  for (const auto &[pattern, text] : alarms) {
    const auto is_raised = [](const Path &file) { return sysfs::find_number(file) > 0U; };
    if (std::ranges::any_of(expand_glob(function, pattern), is_raised)) {
      state.faults.push_back({whole_board, text});
    }
  }
  if (const auto value = sysfs::find_number(attribute(function, "xmc.*/xmc_fpga_temp"))) {
    state.sensors[sensor::temperature] = static_cast<double>(*value);
  }
  if (const auto value = sysfs::find_number(attribute(function, "xmc.*/xmc_power"))) {
    state.sensors[sensor::power] = static_cast<double>(*value) / 1e6;
  }
}

// Such a pair is reset together, which would end the neighbour's job.
Status check_is_alone_on_card(const HostDirs &host, const Path &function) {
  const std::string serial = sysfs::find(attribute(function, "xmc.*/serial_num")).value_or("");
  if (serial.empty()) return {};
  for (const Path &other : sysfs::pci_functions(host)) {
    if (other == function || !is_user_function(host, other)) continue;
    if (sysfs::find(attribute(other, "xmc.*/serial_num")) != serial) continue;
    return fail("it shares a card, and its resets, with {}", other.filename().native());
  }
  return {};
}

class Xrt : public Backend {
 public:
  using Backend::Backend;

  Result<BoardState> probe() override {
    const Path function = TRY(user_function());
    BoardState state;
    state.devices = TRY(read_alveo_devices(model().host, function));
    if (const Status usable = read_identity(function, state); !usable) {
      state.devices.error = usable.error().message;
    }
    read_alveo_health(function, state);
    return state;
  }

  // The library trusts the file, which a user has made. So it gets it only once the card is open
  // and root is given up.
  Status load(Part /*part*/, const OpenImage &image) override {
    return with_device([&](xrt::Device &device) -> Status {
      TRY(give_up_root());
      TRY(device.load(image));
      if (!model().xrt.noop) return {};
      // Noop mode leaves nothing in sysfs, and forgets with this process.
      const std::string uuid = TRY(device.loaded_uuid());
      if (uuid == image.identity.facts.uuid) return {};
      return fail("XRT reads back {}, and the file has {}", quote(uuid),
                  quote(image.identity.facts.uuid));
    });
  }

  // This drops the design too, so blank() has nothing to do.
  Status reset(Part /*part*/) override {
    if (model().xrt.noop) return {};
    TRY(with_device(&xrt::Device::reset));
    while (!user_function().map(is_online).value_or(false)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return {};
  }

  Status scrub_with_loaded(const OpenImage &image) override {
    if (model().xrt.noop) return {};
    const Path function = TRY(user_function());
    std::vector<MemoryBank> banks = image.identity.banks;
    std::erase_if(banks, [](const MemoryBank &bank) { return !bank.is_used; });
    std::uint64_t reached = 0;
    for (const MemoryBank &bank : banks) reached += bank.size;
    const std::uint64_t card_gib =
        sysfs::find_number(attribute(function, "rom.*/ddr_bank_size")).value_or(0) *
        sysfs::find_number(attribute(function, "rom.*/ddr_bank_count_max")).value_or(0);
    if (reached == 0 || reached < card_gib << 30U) {
      return fail(
          "the scrub design reaches {} MiB, and the card has {}; build it to use every bank",
          reached >> 20U, card_gib > 0 ? fmt::format("{} MiB", card_gib << 10U) : "more");
    }
    return with_device([&banks](xrt::Device &device) -> Status {
      for (const MemoryBank &bank : banks) TRY(device.write_zeros(bank));
      return {};
    });
  }

 private:
  // A fresh process each time, since the library remembers the nodes that a card had before a
  // reset.
  Status with_device(const std::function<Status(xrt::Device &)> &use) const {
    return run_in_child([&]() -> Status { return use(*TRY(xrt::Device::open(context()))); });
  }

  Result<Path> user_function() const {
    Path function = TRY(sysfs::pci_function(model().host, board().address));
    if (is_user_function(model().host, function)) return function;
    if (!is_management_function(model().host, function)) return fail("xocl is not bound to it");
    return fail("that is the card's management function; give the user function, usually .1");
  }

  Status read_identity(const Path &function, BoardState &state) const {
    const DeviceNodes &nodes = state.devices.whole;
    if (nodes.empty() || nodes[0].path.find("/renderD") == std::string::npos) {
      return fail("it has no render node");
    }
    TRY(sysfs::read_number(function / "ready"));
    TRY(read_alveo_shell(function, state.shell));
    if (const auto text = sysfs::find(function / "xclbinuuid"); text && !model().xrt.noop) {
      state.loaded[whole_board] = loaded_xclbins(*text);
    }
    return check_is_alone_on_card(model().host, function);
  }
};

// The second word of a shell's name, as in xilinx_u55c_gen3x16_xdma_base_3.
std::string alveo_model(const Path &function) {
  const Strings words = split(sysfs::find(attribute(function, "rom.*/VBNV")).value_or(""), "_");
  return words.size() > 1 && !words[1].empty() ? words[1]
                                               : "alveo-" + sysfs::pci_id(function).substr(5);
}

}  // namespace

std::unique_ptr<Backend> make_xrt(BoardContext context) {
  return std::make_unique<Xrt>(std::move(context));
}

Status check_uses_every_bank(const Identity &xclbin) {
  Strings missed;
  for (const MemoryBank &bank : xclbin.banks) {
    const auto covers = [&bank](const MemoryBank &used) {
      return used.is_used && used.base <= bank.base &&
             bank.base + bank.size <= used.base + used.size;
    };
    // PLRAM is part of the design's own fabric, and goes with it.
    if (bank.size == 0 || bank.tag.starts_with("PLRAM")) continue;
    if (std::ranges::none_of(xclbin.banks, covers)) missed.push_back(bank.tag);
  }
  if (missed.empty()) return {};
  return fail("it does not use the banks {}; build it to use every bank", join(missed, ", "));
}

FoundBoards discover_xrt(const HostDirs &host) {
  FoundBoards boards;
  const auto is_user = [&host](const Path &function) { return is_user_function(host, function); };
  for (const Path &function : sysfs::pci_functions(host)) {
    if (!is_user(function) && !is_management_function(host, function)) continue;
    const std::vector<Path> others = sysfs::related_functions(host, function);
    if (!is_user(function) && std::ranges::any_of(others, is_user)) continue;
    FoundBoard &found = boards.emplace_back(
        found_board(backend_name::xrt, alveo_model(function), function.filename(), host));
    found.description = "Alveo " + sysfs::pci_id(function);
    for (const Path &other : others) found.functions.push_back(other.filename());
    if (is_user(function)) {
      complete_by_probe(found);
    } else {
      found.state.devices.error = "it has no user function, as with a factory image; flash a shell";
    }
  }
  return boards;
}

}  // namespace sfpga
