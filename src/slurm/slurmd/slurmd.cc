// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmd/slurmd.h"

#include <set>

#include "confine/address_filter.h"
#include "confine/device_filter.h"
#include "confine/device_view.h"
#include "confine/slot_users.h"
#include "fabric/device/device.h"
#include "model/json.h"
#include "protocol/client.h"
#include "slurm/api/site_files.h"
#include "slurm/guard.h"
#include "slurm/packing.h"
#include "slurm/slurmstepd/devices.h"
#include "slurm_text/gres_text.h"

#include "slurm/compat/internals.h"

namespace sfpga {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Unit, name, board, part)
}  // namespace sfpga

namespace sfpga::slurm {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NodeSetup, unit_of_bit, inventory, agent_dir,
                                                prepare_timeout_s, hides_devices, is_plain,
                                                pool_agent_dir, slot_devices)

namespace {

using namespace std::chrono_literals;

constexpr unsigned node_setup_version = 1;

struct StartUp {
  std::set<Sibling> loaded;
  std::string problem;
};

StartUp &start_up() {
  static StartUp state;
  return state;
}

bool slurm_conf_gives_fpgas() {
  const node_record_t *node = find_node_record2(conf->node_name);
  return node != nullptr && !fpgas_in(text_of(node->config_ptr->gres)).empty();
}

Result<NodeSetup> set_up_node(const Config &config, const Layout &layout) {
  NodeSetup setup;
  setup.agent_dir = agent_dir(config, conf->node_name);
  setup.prepare_timeout_s = longest_wait_s(config, layout);
  setup.hides_devices = config.hide_devices;
  for (const Offer &offer : layout.offers()) setup.unit_of_bit.push_back(offer.unit);

  // At boot the agent may still be starting. Later, what it last published is enough to confine.
  const bool published = path_exists(inventory_file(setup.agent_dir));
  const auto reply =
      call_agent(setup.agent_dir, AgentRequest::inventory(), {published ? 2s : 30s, 60s, {}});
  if (!reply && !published) return Failure(reply.error());
  if (!reply) log_error(reply.error().message);
  setup.inventory =
      TRY(read_inventory(inventory_file(setup.agent_dir), unprobed_inventory(layout.boards())));
  for (const BoardDevices &board : setup.inventory) {
    if (!board.error.empty()) log_error(board.error);
  }
  return setup;
}

void replace_records(list_t *gres_records, const Layout &layout) {
  const std::uint32_t id = gres_id(gres_name);
  std::uint32_t cpu_count = 0;
  list_itr_t *iterator = list_iterator_create(gres_records);
  while (const auto *record = static_cast<gres_slurmd_conf_t *>(list_next(iterator))) {
    cpu_count = record->cpu_cnt;
    if (record->plugin_id == id) list_delete_item(iterator);
  }
  list_iterator_destroy(iterator);

  for (const Offer &offer : layout.offers()) {
    auto *record = allocate<gres_slurmd_conf_t>();
    record->config_flags = gres_flags;
    record->count = 1;
    record->cpu_cnt = cpu_count;
    record->plugin_id = id;
    assign_string(record->name, gres_name);
    assign_string(record->type_name, offer.type);
    const DeviceNodes devices = node_setup().inventory[offer.unit.board].of_part(offer.unit.part);
    if (!devices.empty()) assign_string(record->file, devices.front().path);
    list_append(gres_records, record);
  }
}

// A mistake in fpga.yaml must not take every FPGA node down at the next reconfigure. slurmctld
// starts no FPGA job while it lasts, and the last good file is enough to confine the others.
Result<Config> load_current_or_last_good(const Path &file) {
  const Path copy = spool_dir() / config_file_name;
  Result<Config> config = load_config_and_keep_copy(file, copy);
  if (config) return config;
  Result<Config> last_good = load_config(copy);
  if (!last_good) return config;
  log_error(config.error().message + "; using the last good fpga.yaml");
  return last_good;
}

// Does what Slurm does for a GRES that has no plugin, except that every request now has a type.
Status load_plain_node(list_t *gres_records, node_config_load_t *node_config) {
  node_setup().is_plain = true;
  if (gres_records == nullptr) return {};
  for (gres_slurmd_conf_t *record : items_of<gres_slurmd_conf_t>(gres_records)) {
    if (record->plugin_id != gres_id(gres_name) || record->type_name != nullptr) continue;
    assign_string(record->type_name, board_type);
    record->config_flags |= GRES_CONF_HAS_TYPE;
  }
  FREE_NULL_LIST(plain_devices());
  if (gres_node_config_load(gres_records, node_config, &plain_devices()) == SLURM_SUCCESS)
    return {};
  return fail("the FPGA lines of gres.conf cannot be used");
}

std::vector<Slot> slots_with_devices(const Config &config) {
  std::vector<Slot> slots;
  for (const auto &entry : config.pools) {
    for (const PoolBoard &board : entry.second.boards) {
      if (contains(board.nodes, conf->node_name)) append(slots, board.slots);
    }
  }
  return filtered(slots, [](const Slot &slot) { return !slot.devices.empty(); });
}

void note_pools(const Config &config, NodeSetup &setup) {
  for (const Slot &slot : slots_with_devices(config))
    setup.slot_devices.insert(slot.devices.begin(), slot.devices.end());
  if (config.reaches_a_pool(conf->node_name))
    setup.pool_agent_dir = agent_dir(config, conf->node_name);
}

Status confine_pools(const Config &config) {
  const ClosedAddresses addresses = TRY(addresses_to_close(config.pools, conf->node_name));
  TRY(close_addresses(conf->node_name, addresses));
  return open_slots_again(agent_dir(config, conf->node_name));
}

// sfpgad enters the boards' devices when it is next asked for an inventory.
Status confine_logins(const Config &config) {
  const std::string node = conf->node_name;
  const bool has_boards = !config.is_plain(node) && config.layout_of(node) != nullptr;
  const std::vector<Slot> slots = slots_with_devices(config);
  if (!config.hide_devices || (!has_boards && slots.empty())) return remove_device_filter(node);
  TRY(install_device_filter(node));
  if (!has_boards) TRY(set_device_rules(node, RuleSource::boards, {}));
  return set_device_rules(node, RuleSource::declared_slots, rules_for(devices_of(slots)));
}

Status load_units(const Result<Config> &config, list_t *gres_records,
                  node_config_load_t *node_config) {
  if (config && config->is_plain(conf->node_name))
    return load_plain_node(gres_records, node_config);
  const Layout *layout = config ? config->layout_of(conf->node_name) : nullptr;
  if (layout == nullptr) {
    if (!slurm_conf_gives_fpgas()) return {};
    if (!config) return Failure(config.error());
    return fail(
        "slurm.conf gives this node FPGAs, and {} does not list it, in nodes or plain_nodes",
        site_config_file().native());
  }
  node_setup() = TRY(set_up_node(*config, *layout));
  if (gres_records != nullptr) replace_records(gres_records, *layout);
  return {};
}

Status load_node(list_t *gres_records, node_config_load_t *node_config) {
  const Result<Config> config = load_current_or_last_good(site_config_file());
  // Any job could use a channel device that is visible from here, so those are removed.
  if (config) guarded([&] { return make_device_fabric(config->fabric.device)->sweep({}); });
  const Status are_logins_confined = config ? confine_logins(*config) : Status{};
  TRY(load_units(config, gres_records, node_config));
  if (!config) return {};
  note_pools(*config, node_setup());
  TRY(within("the devices cannot be closed to logins ('hide_devices: false' does without)",
             are_logins_confined));
  return within("the addresses of pools cannot be closed to other jobs", confine_pools(*config));
}

bool is_our_switch() { return text_of(slurm_conf.switch_type).ends_with("fpga"); }

Failure refusal(const Strings &problems) {
  return fail("slurmd will not start with FPGAs that it cannot confine: {}", join(problems, ". "));
}

Strings node_problems() {
  Strings problems = confinement_problems(settings_of(slurm_conf),
                                          {slurm_cgroup_conf.constrain_devices,
                                           text_of(slurm_cgroup_conf.cgroup_plugin) == "disabled"});
  const std::initializer_list<std::pair<Sibling, const char *>> siblings = {
      {Sibling::gres_fpga, "gres_fpga.so was not loaded; check GresTypes and PluginDir"},
      {Sibling::gres_fpga_mgmt, "gres_fpga_mgmt.so was not loaded; check GresTypes and PluginDir"},
      {Sibling::spank,
       "spank_fpga.so was not loaded; add 'required spank_fpga.so' to plugstack.conf"}};
  for (const auto &[sibling, problem] : siblings) {
    if (!is_loaded(sibling)) problems.emplace_back(problem);
  }
  if (!start_up().problem.empty()) problems.push_back(start_up().problem);
  return problems;
}

}  // namespace

NodeSetup &node_setup() {
  static auto *const setup = new NodeSetup;  // It outlives the daemon's threads.
  return *setup;
}

Path spool_dir() { return Path(text_of(conf->spooldir)) / "fpga"; }

void note_loaded(Sibling sibling) { start_up().loaded.insert(sibling); }

bool is_loaded(Sibling sibling) { return start_up().loaded.contains(sibling); }

void report_units(list_t *gres_records, void *node_config) {
  if (!running_in_slurmd()) return;
  start_up().problem = "the node's FPGAs were not listed";  // This stays if an exception is thrown.
  const Status loaded = load_node(gres_records, static_cast<node_config_load_t *>(node_config));
  start_up().problem = error_of(loaded);
}

Status check_node_is_confined() {
  // slurmd loads every switch plugin that is installed, whether or not the site uses it.
  if (!running_in_slurmd() || !is_our_switch()) return {};
  if (node_setup().is_plain && node_setup().pool_agent_dir.empty())
    return start_up().problem.empty() ? Status{} : fail("{}", start_up().problem);
  const Result<Config> config = load_config(site_config_file());
  const bool has_agent =
      !node_setup().pool_agent_dir.empty() || (config && config->has_agent(conf->node_name));
  if (!has_agent && !slurm_conf_gives_fpgas()) return {};
  const Strings problems = node_problems();
  return problems.empty() ? Status{} : refusal(problems);
}

Status check_switch_is_ours() {
  if (!running_in_slurmd() || is_our_switch() || node_setup().unit_of_bit.empty()) return {};
  return refusal({"no job would be given units; set SwitchType=switch/fpga"});
}

void send_node_setup(Buffer *buffer) {
  std::string text;
  guarded([&text] { text = encode_document(node_setup_version, node_setup()); });
  pack_text(text, buffer);
  if (node_setup().is_plain) gres_send_stepd(reinterpret_cast<buf_t *>(buffer), plain_devices());
}

Status receive_node_setup(Buffer *buffer) {
  NodeSetup &setup = node_setup();
  const std::string text = TRY(unpack_text(buffer));
  setup = TRY(decode_document<NodeSetup>("slurmd's list of FPGAs", node_setup_version, text));
  if (setup.is_plain) gres_recv_stepd(reinterpret_cast<buf_t *>(buffer), &plain_devices());
  if (setup.inventory.empty()) return {};
  // Device numbers can change while slurmd runs.
  setup.inventory = newest_inventory(setup.agent_dir, setup.inventory);
  return {};
}

}  // namespace sfpga::slurm
