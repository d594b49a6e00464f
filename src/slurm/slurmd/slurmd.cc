// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmd/slurmd.h"

#include "config/hidden_devices.h"
#include "confine/address_filter.h"
#include "confine/device_filter.h"
#include "confine/device_view.h"
#include "confine/slot_users.h"
#include "fabric/device/device.h"
#include "protocol/client.h"
#include "slurm/api/site_files.h"
#include "slurm/guard.h"
#include "slurm/hooks/bare_step.h"
#include "slurm/switch_info.h"
#include "slurm_text/gres_text.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

namespace {

using namespace std::chrono_literals;

// This is what went wrong as the node's FPGAs were listed.
std::string start_up_problem;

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

void note_pools(const Config &config, NodeSetup &setup) {
  for (const Slot &slot : slots_with_devices(config, conf->node_name))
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
  if (!needs_device_filter(config, node)) return remove_device_filter(node);
  TRY(install_device_filter(node));
  if (config.layout_of(node) == nullptr) TRY(set_device_rules(node, RuleSource::boards, {}));
  const std::vector<Slot> slots = slots_with_devices(config, node);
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
  if (!start_up_problem.empty()) problems.push_back(start_up_problem);
  return problems;
}

// These say that newest_inventory() would give the inventory that we have, and deny all of it.
// There are none for a board that is in trouble, as its devices may be about to change.
std::string rows_for_bare_step(const NodeSetup &setup) {
  const auto is_sound = [](const BoardDevices &board) { return board.error.empty(); };
  if (setup.is_plain || !std::ranges::all_of(setup.inventory, is_sound)) return "";
  std::string rows(1, '\0');
  const auto add = [&rows](std::string_view kind, std::string_view path, std::string_view value) {
    for (const std::string_view text : {kind, path, value}) rows.append(text).push_back('\0');
  };
  if (!setup.inventory.empty())
    add(bare_row::reads, inventory_file(setup.agent_dir).native(),
        encode_inventory(setup.inventory));
  for (const BoardDevices &board : setup.inventory) {
    if (!board.offline_source.empty()) add(bare_row::reads, board.offline_source, "0");
    for (const DeviceNode &device : board.all()) {
      const std::string numbers = fmt::format("{}:{}", device.major_number, device.minor_number);
      const bool has_source = !device.source.empty();
      add(has_source ? bare_row::reads : bare_row::is, has_source ? device.source : device.path,
          numbers);
      add(bare_row::deny, device.path, numbers);
    }
  }
  for (const std::string &path : setup.slot_devices) add(bare_row::deny_any, path, "");
  return rows;
}

}  // namespace

void report_units(list_t *gres_records, void *node_config) {
  start_up_problem = "the node's FPGAs were not listed";  // This stays if an exception is thrown.
  const Status loaded = load_node(gres_records, static_cast<node_config_load_t *>(node_config));
  start_up_problem = error_of(loaded);
}

Status check_node_is_confined() {
  // slurmd loads every switch plugin that is installed, whether or not the site uses it.
  if (!is_our_switch()) return {};
  if (node_setup().is_plain && node_setup().pool_agent_dir.empty())
    return start_up_problem.empty() ? Status{} : fail("{}", start_up_problem);
  const Result<Config> config = load_config(site_config_file());
  const bool has_agent =
      !node_setup().pool_agent_dir.empty() || (config && config->has_agent(conf->node_name));
  if (!has_agent && !slurm_conf_gives_fpgas()) return {};
  const Strings problems = node_problems();
  return problems.empty() ? Status{} : refusal(problems);
}

Status check_switch_is_ours() {
  if (is_our_switch() || node_setup().unit_of_bit.empty()) return {};
  return refusal({"no job would be given units; set SwitchType=switch/fpga"});
}

void send_node_setup(Buffer *buffer) noexcept {
  std::string text;
  guarded([&text] { text = encode_node_setup() + rows_for_bare_step(node_setup()); });
  pack_text(text, buffer);
  if (node_setup().is_plain) gres_send_stepd(reinterpret_cast<buf_t *>(buffer), plain_devices());
}

}  // namespace sfpga::slurm
