// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/slot_lease.h"

#include <sys/random.h>

#include <system_error>

namespace sfpga {

std::uint64_t fresh_number() {
  // JSON readers that have only doubles keep 53 bits.
  constexpr std::uint64_t bits = (std::uint64_t{1} << 53U) - 1;
  std::uint64_t number = 0;
  if (getentropy(&number, sizeof number) != 0)
    throw std::system_error(errno, std::generic_category());
  return (number & bits) | 1U;
}

}  // namespace sfpga
