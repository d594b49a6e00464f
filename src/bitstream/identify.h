// SPDX-License-Identifier: GPL-2.0-or-later
// Tells what a bitstream is from its contents.
#pragma once

#include <vector>

#include "model/image.h"
#include "util/result.h"

namespace sfpga {

struct MemoryBank {
  std::uint64_t base = 0;
  std::uint64_t size = 0;
  bool is_used = false;
  std::string tag;
};

struct Identity {
  ImageFacts facts;
  bool is_gzipped = false;
  std::uint64_t size = 0;  // The size after unpacking.
  std::string name;        // The name that the designer gave it.

  // A back end needs these for a load. The payload is what goes to the device.
  std::uint64_t payload_offset = 0;
  std::uint64_t payload_size = 0;
  // If the payload is in a gzip stream, its offset counts within what that unpacks to.
  struct {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  } packed;
  bool is_word_swapped = false;
  unsigned clock_high_mhz = 0;
  unsigned clock_low_mhz = 0;
  std::vector<MemoryBank> banks;
};

// `name` counts only if the contents are of no format that we know: for .rbf, which has no mark of
// its own, and for the extensions that are among the `site_formats`.
Result<Identity> identify(int file, std::string_view name, const Strings &site_formats);

struct Inspection {
  Identity identity;
  std::string sha256;  // The digest of the file as it is, also if it is gzipped.
};

// Identifies and hashes the file at the same time, in two threads.
Result<Inspection> inspect(int file, std::string_view name, const Strings &site_formats);

}  // namespace sfpga
