// SPDX-License-Identifier: GPL-2.0-or-later
// xocl's own requests, on a card's render node. libxrt's calls for these come and go between its
// releases, and the requests have stayed since 2.13, though under two sets of numbers.
#pragma once

#include <span>

#include "bitstream/identify.h"
#include "util/file.h"

namespace sfpga::xrt {

// `minor` is a release of XRT 2. A library and a driver work together only if they agree in this.
inline bool has_new_numbers(unsigned minor) { return minor >= 15; }

class Driver {
 public:
  static Result<Driver> open(const Path &render_node);

  unsigned minor() const { return minor_; }

  // The card goes offline at once. Two seconds later, whoever has it open gets SIGBUS.
  Status ask_for_reset() const;
  // Fails unless the bank is seen to take other data first, and to hold zeros afterwards.
  Status write_zeros(const MemoryBank &bank) const;

 private:
  enum class Request { read, write, reset };

  unsigned number_of(Request request) const;
  Status transfer(Request request, std::uint64_t address, std::span<char> bytes) const;
  Result<bool> reads_as(std::uint64_t address, std::span<char> buffer, char value) const;

  FileDescriptor device_;
  unsigned minor_ = 0;
};

}  // namespace sfpga::xrt
