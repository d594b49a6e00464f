// SPDX-License-Identifier: GPL-2.0-or-later
#include "confine/address_filter.h"

#include <algorithm>

namespace sfpga {
namespace {

Result<CgroupFilter> find_address_filter() {
  constexpr std::array hooks{BPF_CGROUP_INET_EGRESS, BPF_CGROUP_INET_INGRESS,
                             BPF_CGROUP_INET4_CONNECT, BPF_CGROUP_INET6_CONNECT};
  return CgroupFilter::find("sfpga_pools", hooks);
}

}  // namespace

Status try_out_address_filter() {
  return CgroupFilter::try_out(sizeof(AddressKey), address_programs);
}

Status close_addresses(const std::string &node, const ClosedAddresses &addresses) {
  const FilterSign sign("filter-of-", node);
  if (addresses.empty() && !sign.exists()) return {};
  CgroupFilter filter = TRY(find_address_filter());
  if (addresses.empty()) return sign.take_down(filter);

  TRY(sign.put_up());
  if (!filter.exists()) TRY(filter.create_map(sizeof(AddressKey)));
  for (const auto &[key, closed] : addresses)
    TRY(filter.put(&key, static_cast<CgroupFilter::Value>(closed)));
  TRY(filter.erase_if<AddressKey>(
      [&addresses](const AddressKey &key) { return key.cgroup == 0 && !addresses.contains(key); }));
  TRY(filter.attach_new_programs(address_programs(filter.map())));
  filter.detach_old_programs();
  return {};
}

Status check_are_closed(const std::vector<AddressKey> &keys) {
  if (keys.empty()) return {};
  const CgroupFilter filter = TRY(find_address_filter());
  const auto is_closed = [&filter](const AddressKey &key) {
    const AddressKey whole{key.address};
    const auto closed = filter.look_up(&whole);
    return closed && (Closed{*closed} == Closed::all_ports || filter.look_up(&key));
  };
  if (filter.is_whole() && std::ranges::all_of(keys, is_closed)) return {};
  return fail("the address of a slot is not closed to other jobs here; run 'scontrol reconfigure'");
}

Status open_addresses(const std::vector<AddressKey> &keys, std::uint64_t cgroup) {
  CgroupFilter filter = TRY(find_address_filter());
  if (!filter.exists()) return {};
  for (const AddressKey &key : keys) {
    const AddressKey opened{key.address, cgroup, key.port};
    TRY(filter.put(&opened));
  }
  return {};
}

Status take_back_addresses(std::uint64_t cgroup) {
  CgroupFilter filter = TRY(find_address_filter());
  if (!filter.exists()) return {};
  return filter.erase_if<AddressKey>(
      [cgroup](const AddressKey &key) { return key.cgroup == cgroup; });
}

}  // namespace sfpga
