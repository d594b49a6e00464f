// SPDX-License-Identifier: GPL-2.0-or-later
// For libFuzzer: any bytes must be identified or refused, and what is found must be safe to use.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "backend/fpga_manager/fpga_manager.h"
#include "bitstream/identify.h"
#include "sound_identity.h"
#include "util/file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  using namespace sfpga;
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    std::abort();
  if (const auto identity = identify(file, "input", {}); identity && !test::is_sound(*identity))
    std::abort();
  static_cast<void>(read_overlay(fmt::format("/proc/self/fd/{}", file), "image.bin"));
  return 0;
}
