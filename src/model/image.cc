// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/image.h"

#include <fmt/format.h>

#include <array>

#include "util/yaml.h"

namespace sfpga {
namespace {

constexpr std::array<std::pair<const char *, std::uint32_t>, 9> known_parts{
    {{"xc7z010", 0x03722093},
     {"xc7z020", 0x03727093},
     {"xc7z045", 0x03731093},
     {"xck26", 0x04a49093},
     {"xczu7ev", 0x04730093},
     {"xczu9eg", 0x04738093},
     {"xczu11eg", 0x04740093},
     {"xcu55c", 0x04b7d093},
     {"xcvu9p", 0x04b31093}}};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Drops the maker's prefix and the speed grade.
std::string device_and_package(std::string_view part) {
  std::string name = to_lower(part);
  if (name.starts_with("xc") || name.starts_with("xa") || name.starts_with("xq")) name.erase(0, 2);
  std::size_t dash = name.find('-');
  if (dash != std::string::npos && !is_digit(name[dash + 1])) {
    dash = name.erase(dash, 1).find('-');
  }
  return name.substr(0, dash);
}

}  // namespace

std::string canonical_id(std::string_view id) {
  std::string digits = to_lower(id);
  if (!is_uuid(digits)) return digits;
  std::erase(digits, '-');
  for (const std::size_t at : {20U, 16U, 12U, 8U}) digits.insert(at, 1, '-');
  return digits;
}

std::string canonical_idcode(std::uint32_t idcode) {
  return fmt::format("{:08x}", idcode & 0x0fffffffU);
}

bool is_uuid(std::string id) {
  std::erase(id, '-');
  return id.size() == 32 && is_hex(to_lower(id));
}

bool is_same_part(std::string_view left, std::string_view right) {
  std::string shorter = device_and_package(left);
  std::string longer = device_and_package(right);
  if (shorter.size() > longer.size()) std::swap(shorter, longer);
  // An xcu25 is no xcu250.
  return !shorter.empty() && longer.starts_with(shorter) && !is_digit(longer[shorter.size()]);
}

std::string idcode_of_part(std::string_view part) {
  for (const auto &[name, idcode] : known_parts) {
    if (device_and_package(part).starts_with(device_and_package(name)) &&
        is_same_part(part, name)) {
      return canonical_idcode(idcode);
    }
  }
  return "";
}

std::string part_of_idcode(std::string_view idcode) {
  for (const auto &[name, known] : known_parts) {
    if (canonical_idcode(known) == idcode) return name;
  }
  return "";
}

Result<std::string> read_shell_name(const YamlNode &node) {
  const std::string name = canonical_id(TRY(node.text()));
  const bool is_c_number = name.starts_with("0x") && name.size() <= 10 && is_hex(name.substr(2));
  return is_c_number ? fmt::format("{:0>8}", name.substr(2)) : name;
}

}  // namespace sfpga
