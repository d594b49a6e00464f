// SPDX-License-Identifier: GPL-2.0-or-later
#include "confine/device_filter.h"

#include <array>
#include <cstddef>

#include "confine/bpf_assembler.h"
#include "confine/cgroup_filter.h"
#include "confine/closed_devices.h"

namespace sfpga {
namespace {

// The program sees only the keys without a source. The others record who wants each rule, since
// two sources can want the same.
struct DeviceKey {
  DeviceRule rule;
  std::uint32_t source = 0;
  std::uint64_t node = 0;
};

static_assert(std::has_unique_object_representations_v<DeviceKey>, "The kernel compares bytes.");

DeviceKey key_of(const std::string &node, RuleSource source) {
  return {{}, static_cast<std::uint32_t>(source) + 1, fnv1a_hash(node)};
}

CgroupProgram on_access(int map) {
  using bpf_register::context;
  using bpf_register::result;
  enum class Label { allow, deny };
  constexpr int key = -static_cast<int>(sizeof(DeviceKey));
  const auto in_key = [](std::size_t offset) { return key + static_cast<int>(offset); };

  BpfAssembler<Label> code(map, key, key);
  code.load(BPF_W, result, context, offsetof(bpf_cgroup_dev_ctx, access_type));
  code.compute(BPF_AND, result, 0xffff);  // The lower half is the kind of device.
  code.jump_if(BPF_JNE, result, BPF_DEVCG_DEV_CHAR, Label::allow);
  code.load(BPF_W, result, context, offsetof(bpf_cgroup_dev_ctx, major));
  code.store(BPF_W, in_key(offsetof(DeviceRule, major_number)), result);
  code.load(BPF_W, result, context, offsetof(bpf_cgroup_dev_ctx, minor));
  code.store(BPF_W, in_key(offsetof(DeviceRule, minor_number)), result);
  code.look_up_key();
  code.jump_if(BPF_JEQ, result, 0, Label::allow);
  // For root this finds the same entry again.
  code.call(BPF_FUNC_get_current_uid_gid);
  code.store(BPF_W, in_key(offsetof(DeviceRule, uid)), result);
  code.look_up_key();
  code.jump_if(BPF_JNE, result, 0, Label::allow);
  return {BPF_PROG_TYPE_CGROUP_DEVICE, BPF_CGROUP_DEVICE, code.finish()};
}

Result<CgroupFilter> find_device_filter() {
  return CgroupFilter::find("sfpga_devices", std::array{BPF_CGROUP_DEVICE});
}

FilterSign sign_of(const std::string &node) { return {"devices-of-", node}; }

Status replace_rules(CgroupFilter &filter, DeviceKey own, const DeviceRules &rules) {
  DeviceRules wanted = rules;
  const std::vector<DeviceKey> keys = TRY(filter.keys<DeviceKey>());
  const auto is_own = [&own](const DeviceKey &key) {
    return key.source == own.source && key.node == own.node;
  };
  for (const DeviceKey &key : keys) {
    if (key.source != 0 && !is_own(key)) wanted.insert(key.rule);
  }
  for (const DeviceKey &key : keys) {
    if (key.source == 0 ? !wanted.contains(key.rule) : is_own(key) && !rules.contains(key.rule))
      TRY(filter.erase(&key));
  }
  // The rules go in backwards, so that a device is open for its user before it closes to others.
  for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
    own.rule = *rule;
    const DeviceKey applied{*rule};
    TRY(filter.put(&own));
    TRY(filter.put(&applied));
  }
  return {};
}

}  // namespace

DeviceRules rules_for(const DeviceNodes &devices, std::uint32_t uid) {
  DeviceRules rules;
  for (const DeviceNode &device : devices) {
    if (!is_common_device(device)) rules.insert({device.major_number, device.minor_number, uid});
  }
  return rules;
}

Status try_out_device_filter() {
  return CgroupFilter::try_out(sizeof(DeviceKey),
                               [](int map) { return std::vector{on_access(map)}; });
}

Status install_device_filter(const std::string &node) {
  CgroupFilter filter = TRY(find_device_filter());
  if (!filter.exists()) TRY(filter.create_map(sizeof(DeviceKey)));
  TRY(filter.attach_new_programs({on_access(filter.map())}));
  filter.detach_old_programs();
  return sign_of(node).put_up();
}

Status remove_device_filter(const std::string &node) {
  if (!sign_of(node).exists()) return {};
  CgroupFilter filter = TRY(find_device_filter());
  for (const RuleSource source :
       {RuleSource::boards, RuleSource::declared_slots, RuleSource::slot_users}) {
    if (filter.exists()) TRY(replace_rules(filter, key_of(node, source), {}));
  }
  return sign_of(node).take_down(filter);
}

Status set_device_rules(const std::string &node, RuleSource source, const DeviceRules &rules) {
  if (!sign_of(node).exists()) return {};
  CgroupFilter filter = TRY(find_device_filter());
  // slurmd may have removed the filter during the wait.
  if (!filter.exists() || !sign_of(node).exists()) return {};
  return replace_rules(filter, key_of(node, source), rules);
}

}  // namespace sfpga
