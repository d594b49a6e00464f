// SPDX-License-Identifier: GPL-2.0-or-later
// fdt_check_full is not enough for a user's file. In libfdt 1.6 it crashes on a tree of an obsolete
// version, loops on a negative property length, and passes a tree that has no root or is
// misaligned.
#include "bitstream/formats/formats.h"

#include <cstdint>

extern "C" {
#include <libfdt.h>
}

namespace sfpga {
namespace {

using PropertyHeader = struct fdt_property;  // libfdt has a function of that name too.

constexpr std::uint32_t oldest_version = 16;

bool each_property_has_a_length(const void *tree) {
  for (int offset = 0, next = 0;; offset = next) {
    const std::uint32_t tag = fdt_next_tag(tree, offset, &next);
    if (tag == FDT_END) return true;
    if (tag != FDT_PROP) continue;
    const auto *property =
        static_cast<const PropertyHeader *>(fdt_offset_ptr(tree, offset, sizeof(PropertyHeader)));
    if (property == nullptr || fdt32_ld(&property->len) > fdt_totalsize(tree)) return false;
  }
}

}  // namespace

bool is_sound_device_tree(const std::string &blob) {
  const void *tree = blob.data();
  if (blob.size() < sizeof(fdt_header) || fdt_check_header(tree) != 0) return false;
  if (fdt_version(tree) < oldest_version || fdt_totalsize(tree) > blob.size()) return false;
  if (fdt_off_dt_struct(tree) % 4 != 0 || fdt_off_mem_rsvmap(tree) % 8 != 0) return false;
  int next = 0;
  return fdt_next_tag(tree, 0, &next) == FDT_BEGIN_NODE && each_property_has_a_length(tree) &&
         fdt_check_full(tree, blob.size()) == 0;
}

}  // namespace sfpga
