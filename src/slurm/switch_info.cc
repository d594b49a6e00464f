// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/switch_info.h"

#include <memory>

#include "records/allocation.h"
#include "slurm/guard.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

Allocation *decode_info(std::string_view text) {
  std::unique_ptr<Allocation> info;
  guarded([&]() -> Status {
    info = std::make_unique<Allocation>(TRY(decode_allocation(text)));
    info->is_just_unpacked = true;
    return {};
  });
  return info.release();
}

void pack_info(const Allocation &info, Buffer *buffer) {
  std::string text;
  // Whatever goes wrong, the buffer must stay well-formed.
  guarded([&] { text = encode_allocation(info); });
  pack_text(text, buffer);
}

Allocation *copy_info(const Allocation &info, bool whole) {
  std::unique_ptr<Allocation> copy;
  guarded([&] {
    copy = whole ? std::make_unique<Allocation>(info) : std::make_unique<Allocation>();
    copy->job = info.job;
    copy->channel = info.channel;
  });
  return copy.release();
}

}  // namespace

constexpr InfoHooks info_hooks{decode_info, pack_info, copy_info,
                               [](const Allocation &info) { return info.channel; },
                               [](Allocation *info) { delete info; }};

void pack_text(const std::string &text, Buffer *buffer) {
  packmem(const_cast<char *>(text.data()), static_cast<std::uint32_t>(text.size()),
          reinterpret_cast<buf_t *>(buffer));
}

}  // namespace sfpga::slurm
