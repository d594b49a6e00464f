// SPDX-License-Identifier: GPL-2.0-or-later
// Works out which address and which ports are each slot's own.
#include "config/sections.h"

namespace sfpga {
namespace {

std::vector<std::uint16_t> ports_in(const Properties &properties) {
  std::vector<std::uint16_t> ports;
  for (const auto &[name, value] : properties) {
    const std::uint64_t port = parse_unsigned(value).value_or(0);
    if ((name == "port" || name.ends_with("_port")) && port > 0 && port <= UINT16_MAX)
      ports.push_back(static_cast<std::uint16_t>(port));
  }
  return ports;
}

struct Sharer {
  Pool *pool;
  Slot *slot;

  // Slots that need not be kept apart have the same party.
  const std::string &party() const {
    return pool->confinement == Confinement::board ? slot->board : slot->name;
  }
};

void refuse(const Sharer &one, const Sharer &other, const std::string &shared) {
  for (Pool *pool : {one.pool, other.pool}) {
    if (!pool->refusal.empty()) continue;
    pool->refusal = fmt::format(
        "{} and {} have {}, so the kernel cannot keep their jobs apart; give each an 'address' or "
        "a 'port' of its own, or say 'confine: board' if the board does that itself",
        one.slot->name, other.slot->name, shared);
  }
}

void share_out(const std::vector<Sharer> &sharers) {
  const auto stranger = std::ranges::find_if(
      sharers, [&](const Sharer &sharer) { return sharer.party() != sharers.front().party(); });
  std::map<std::uint16_t, const Sharer *> owners;
  for (const Sharer &sharer : sharers) {
    sharer.slot->owns_address = stranger == sharers.end();
    if (sharer.slot->owns_address) continue;
    if (sharer.slot->ports.empty()) {
      refuse(sharer, sharer.party() == stranger->party() ? sharers.front() : *stranger,
             "the same address");
    }
    for (const std::uint16_t port : sharer.slot->ports) {
      const Sharer &owner = *owners.try_emplace(port, &sharer).first->second;
      if (owner.party() != sharer.party())
        refuse(owner, sharer, fmt::format("the same address and the same port {}", port));
    }
  }
}

// Gives a refusal that the slot deserves whatever the others are, or "".
std::string refusal_for(const Slot &slot, Confinement confinement) {
  if (!slot.is_confined && slot.devices.empty() && slot.mounts.empty()) {
    return fmt::format(
        "{} has no 'address' and no 'devices', so nothing keeps other jobs from it; give it the "
        "one that jobs use, or say 'confine: none'",
        slot.name);
  }
  if (slot.is_confined && confinement == Confinement::ports && slot.ports.empty())
    return fmt::format("{} has no 'port', which 'confine: ports' needs", slot.name);
  return "";
}

}  // namespace

void share_out_addresses(Pools &pools) {
  std::map<std::string, std::vector<Sharer>> by_address;
  for (auto &[name, pool] : pools) {
    if (pool.confinement == Confinement::none) continue;
    for (PoolBoard &board : pool.boards) {
      for (Slot &slot : board.slots) {
        slot.is_confined = slot.properties.contains("address");
        if (slot.is_confined) {
          slot.ports = ports_in(slot.properties);
          by_address[slot.address()].push_back({&pool, &slot});
        }
        if (pool.refusal.empty()) pool.refusal = refusal_for(slot, pool.confinement);
      }
    }
  }
  for (const auto &entry : by_address) share_out(entry.second);
}

}  // namespace sfpga
