// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/packing.h"

#include "slurm/guard.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

void pack_text(const std::string &text, Buffer *buffer) {
  packmem(const_cast<char *>(text.data()), static_cast<std::uint32_t>(text.size()),
          reinterpret_cast<buf_t *>(buffer));
}

Result<std::string> unpack_text(Buffer *buffer) {
  char *data = nullptr;
  std::uint32_t size = 0;
  if (unpackmem_ptr(&data, &size, reinterpret_cast<buf_t *>(buffer)) != SLURM_SUCCESS) {
    return fail("a packed record is cut short");
  }
  return size == 0 ? std::string() : std::string(data, size);
}

void pack_allocation(const Allocation *allocation, Buffer *buffer) {
  std::string text;
  // Whatever goes wrong, the buffer must stay well-formed.
  guarded([&] { text = allocation != nullptr ? encode_allocation(*allocation) : ""; });
  pack_text(text, buffer);
}

Result<std::unique_ptr<Allocation>> unpack_allocation(Buffer *buffer) {
  const std::string text = TRY(unpack_text(buffer));
  if (text.empty()) return nullptr;
  auto allocation = decode_allocation(text);
  if (!allocation) {
    log_error(allocation.error().message);
    return nullptr;
  }
  allocation->is_just_unpacked = true;
  return std::make_unique<Allocation>(std::move(*allocation));
}

}  // namespace sfpga::slurm
