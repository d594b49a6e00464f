// SPDX-License-Identifier: GPL-2.0-or-later
// What a job asks to have loaded.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"

namespace sfpga {

// A catalogue entry, or a user's file together with its digest at submission.
struct Design {
  std::string catalog_name;
  std::string path;
  std::string sha256;

  bool is_file() const { return catalog_name.empty(); }
  // The catalogue name or the file's base name, as a plain name for logs and accounting.
  std::string label() const;

  bool operator==(const Design &) const = default;
};

using Designs = std::vector<Design>;

// 1 to 100 letters, digits, '.', '_' and '-', not starting with '.': safe in a path or a list.
bool is_plain_name(std::string_view name);

// The form in which a client sends its designs to slurmctld, which keeps it with the job. Any
// client can send anything, so decoding checks every field.
Result<std::string> encode_designs(const Designs &designs);
Result<Designs> decode_designs(std::string_view text);

}  // namespace sfpga
