// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/xrt/card.h"

#include <unistd.h>

#include "backend/sysfs.h"

namespace sfpga::xrt {
namespace {

// A sub-device's folder has a suffix that varies.
Path attribute(const Path &function, const std::string &pattern) {
  return sysfs::first_match(function, pattern);
}

Path render_folder(const Card &card) { return attribute(card.user, "drm/renderD*"); }

// Tells whether XRT's own udev rules open this device to all, as they do the render node.
bool is_for_users(const std::string &node) {
  return contains(
      Strings{"xvc_pub", "dma.qdma", "aximm_mon", "accel_mon", "axistream_mon", "trace_fifo_lite",
              "trace_fifo_full", "trace_funnel", "trace_s2mm", "accel_deadlock"},
      node.substr(0, node.rfind(".u")));
}

Result<BoardDevices> read_devices(const Card &card) {
  BoardDevices devices;
  for (const DeviceNode &node : TRY(sysfs::device_nodes_under(card.user, card.host.dev))) {
    const std::string name = Path(node.path).filename();
    if (name.starts_with("renderD")) {
      devices.whole.insert(devices.whole.begin(), node);
    } else {
      (is_for_users(name) ? devices.whole : devices.management).push_back(node);
    }
  }
  if (!card.management.empty())
    append(devices.management, TRY(sysfs::device_nodes_under(card.management, card.host.dev)));
  return devices;
}

Status read_shell(const Path &function, ShellFacts &shell) {
  if (const std::string name = shell_name(function); !name.empty())
    shell.names.push_back(canonical_id(name));
  // Old shells have no interface_uuids, and are known by a timestamp instead.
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

// xclbinuuid has a line for each of XRT's slots, which some versions start with its number.
std::string loaded_xclbins(const std::string &text) {
  Strings uuids;
  for (const std::string &word : split(text, " \n")) {
    if (is_uuid(word) && word.find_first_not_of("0-") != std::string::npos) {
      uuids.push_back(canonical_id(word));
    }
  }
  return join(uuids);
}

bool any_has_bits(const std::vector<Path> &files, std::uint64_t bits = UINT64_MAX) {
  return std::ranges::any_of(files, [bits](const Path &file) {
    return (sysfs::find_number(file).value_or(0) & bits) != 0;
  });
}

// On DDR only ecc_status shows such errors, since its ecc_ue_cnt is always 0.
bool has_uncorrectable_errors(const Card &card) {
  const std::vector<Path> controllers = expand_glob(card.user, "mig.*/ecc_status");
  // The user function has a copy of the status, which this read renews.
  if (!controllers.empty()) sysfs::find(card.user / "mig_cache_update");
  return any_has_bits(controllers, 1);
}

void read_faults(const Card &card, BoardState &state) {
  const auto note = [&state](bool is_so, const char *text) {
    if (is_so) state.faults.push_back({whole_board, text});
  };
  note(!is_ready(card), "it is not ready");
  note(any_has_bits({card.user / "device_bad_state"}), "its driver has it in a bad state");
  // The user function's status is a copy from the last trip, which no reset clears.
  note(!card.management.empty() && any_has_bits(expand_glob(card.management, "firewall.*/status")),
       "its firewall has tripped");
  note(has_uncorrectable_errors(card), "its memory has errors that ECC could not correct");
}

void read_sensors(const Path &function, BoardState &state) {
  if (const auto value = sysfs::find_number(attribute(function, "xmc.*/xmc_fpga_temp")))
    state.note_sensor(sensor::temperature, static_cast<double>(*value));
  if (const auto value = sysfs::find_number(attribute(function, "xmc.*/xmc_power")))
    state.note_sensor(sensor::power, static_cast<double>(*value) / 1e6);
  // Versal cards have hwmon_sdm in place of xmc.
  for (const Path &device : expand_glob(function, "hwmon/*")) {
    if (sysfs::find(device / "name").value_or("").find("hwmon_sdm") == std::string::npos) continue;
    state.note_sensor(sensor::temperature, hwmon::highest(device, "temp", {"device"}));
    state.note_sensor(sensor::power, hwmon::highest(device, "power", {"Total Power"}));
  }
}

// Two FPGAs on one card are reset together, which would end the neighbour's job.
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

Status read_identity(const Card &card, const Model &model, BoardState &state) {
  TRY(render_node(card));
  TRY(sysfs::read_number(card.user / "ready"));
  TRY(read_shell(card.user, state.shell));
  if (model.scrubs_by_design() && model.cleaning != Cleaning::reset_only &&
      sysfs::find_number(card.user / "nodma") == 1U) {
    return fail(
        "its shell has no DMA engine to scrub through; 'scrub: none' would let jobs use it, and "
        "leave each one's data in its memory");
  }
  return check_is_alone_on_card(card.host, card.user);
}

Result<BoardState> read_online_state(const Card &card, const Model &model, ReadsUuid reads_uuid) {
  BoardState state;
  // This comes first, as the caller may just have seen that nobody has the card open.
  if (reads_uuid == ReadsUuid::yes) {
    if (const auto text = sysfs::find(card.user / "xclbinuuid"))
      state.loaded[whole_board] = loaded_xclbins(*text);
  }
  state.devices = TRY(read_devices(card));
  state.devices.error = error_of(read_identity(card, model, state));
  read_faults(card, state);
  read_sensors(card.user, state);
  return state;
}

}  // namespace

bool is_user_function(const HostDirs &host, const Path &function) {
  return path_exists(function / "user_pf") || sysfs::has_driver(host, function, "xocl");
}

bool is_management_function(const HostDirs &host, const Path &function) {
  return path_exists(function / "mgmt_pf") || sysfs::has_driver(host, function, "xclmgmt");
}

Result<Card> find_card(const HostDirs &host, const std::string &address) {
  const Path user = TRY(sysfs::pci_function(host, address));
  Card card{host, user, {}};
  if (is_management_function(host, card.user))
    return fail("that is the card's management function; give the user function, usually .1");
  if (!is_user_function(host, card.user)) return fail("xocl is not bound to it");
  for (const Path &other : sysfs::related_functions(host, card.user)) {
    if (is_management_function(host, other)) card.management = other;
  }
  return card;
}

bool is_offline(const Card &card) { return sysfs::find(card.user / "dev_offline") != "0"; }
bool is_ready(const Card &card) { return sysfs::find_number(card.user / "ready") == 1U; }
bool has_device_tree(const Card &card) { return sysfs::find(card.user / "interface_uuids") > ""; }

Result<Path> render_node(const Card &card) {
  const Path folder = render_folder(card);
  if (folder.empty()) return fail("it has no render node");
  return Path(card.host.dev) / "dri" / folder.filename();
}

bool may_be_open(const Card &card) {
  if (geteuid() != 0) return true;  // Only root sees all processes' files.
  const Path folder = render_folder(card);
  return !sysfs::device_node(folder, Path(card.host.dev) / "dri", folder.filename())
              .and_then(check_is_closed);
}

std::string shell_name(const Path &function) {
  return sysfs::find(attribute(function, "rom.*/VBNV")).value_or("");
}

std::uint64_t memory_size(const Card &card) {
  const auto number = [&card](const char *name) {
    return sysfs::find_number(attribute(card.user, name)).value_or(0);
  };
  return number("rom.*/ddr_bank_size") * number("rom.*/ddr_bank_count_max") << 30U;
}

Result<BoardState> read_state(const Card &card, const Model &model, ReadsUuid reads_uuid) {
  const bool was_offline = is_offline(card);
  Result<BoardState> state =
      was_offline ? BoardState{} : read_online_state(card, model, reads_uuid);
  // A reset that began meanwhile may have taken away half of what was read.
  if (was_offline || is_offline(card)) {
    state = BoardState{};
    state->devices = read_devices(card).value_or(BoardDevices{});
    state->devices.error = "it is offline for a reset";
    state->devices.is_offline = true;
  }
  if (state) state->devices.offline_source = card.user / "dev_offline";
  return state;
}

}  // namespace sfpga::xrt
