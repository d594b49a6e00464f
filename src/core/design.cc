// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/design.h"

#include <climits>

#include "core/design_json.h"
#include "core/text.h"

namespace sfpga {
namespace {

constexpr unsigned designs_version = 1;
constexpr std::size_t longest_encoding = 32768;
constexpr std::size_t longest_name = 100;

bool is_plain_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '.' || letter == '_' || letter == '-';
}

bool is_well_formed(const Design &design) {
  if (!design.is_file()) {
    return is_plain_name(design.catalog_name) && design.path.empty() && design.sha256.empty();
  }
  return design.path.starts_with('/') && !design.path.ends_with('/') &&
         design.path.size() < PATH_MAX && !contains(design.path, '\0') &&
         design.sha256.size() == 64 &&
         design.sha256.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

std::string Design::label() const {
  if (!is_file()) return catalog_name;
  std::string name = path.substr(path.rfind('/') + 1);
  // The end is kept: it has the extension, by which vendor tools know a file.
  if (name.size() > longest_name) name.erase(0, name.size() - longest_name);
  std::ranges::replace_if(name, std::not_fn(is_plain_letter), '_');
  if (name.starts_with('.')) name.front() = '_';
  return name;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_name && !name.starts_with('.') &&
         std::ranges::all_of(name, is_plain_letter);
}

Result<std::string> encode_designs(const Designs &designs) {
  std::string text = encode_document(designs_version, designs);
  const Designs read_back = TRY(decode_designs(text));
  for (std::size_t i = 0; i < designs.size(); ++i) {
    if (read_back[i] != designs[i]) {
      return fail("the path {} is not valid UTF-8; rename it", quote(designs[i].path));
    }
  }
  return text;
}

Result<Designs> decode_designs(std::string_view text) {
  if (text.size() > longest_encoding) {
    return fail("the list of designs takes more than {} bytes", longest_encoding);
  }
  Designs designs = TRY(decode_document<Designs>("the list of designs", designs_version, text));
  if (!std::ranges::all_of(designs, is_well_formed)) return fail("the list of designs is damaged");
  return designs;
}

}  // namespace sfpga
