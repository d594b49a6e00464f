// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/image.h"

#include <fmt/format.h>

#include <array>

#include "util/yaml.h"

namespace sfpga {

std::string canonical_id(std::string_view id) {
  std::string digits = to_lower(id);
  if (!is_uuid(digits)) return digits;
  std::erase(digits, '-');
  for (const std::size_t at : {20U, 16U, 12U, 8U}) digits.insert(at, 1, '-');
  return digits;
}

bool is_uuid(std::string id) {
  std::erase(id, '-');
  return id.size() == 32 && is_hex(to_lower(id));
}

std::string conversion_hint(const std::string &format) {
  const std::map<std::string, std::string> hints{
      {"sof",
       "a Quartus .sof; convert it with 'quartus_cpf -c -o bitstream_compression=off "
       "NAME.sof NAME.rbf'"},
      {"pof", "a Quartus image for flash; convert its .sof with quartus_cpf instead"},
      {"mcs", "an image for flash; give the bitstream that it was made from"},
      {"jed", "a JEDEC file for a part's flash; export a bitstream instead"},
      {"asc", "an iCE40 design as text; convert it with 'icepack NAME.asc NAME.bin'"},
      {"config", "an ECP5 design as text; convert it with 'ecppack NAME.config NAME.bit'"},
      {"zip", "a zip archive, such as Vivado's .xsa; take the bitstream out with 'unzip'"}};
  return hints.contains(format) ? hints.at(format) : "";
}

Result<std::string> read_shell_name(const YamlNode &node) {
  const std::string name = canonical_id(TRY(node.text()));
  const bool is_c_number = name.starts_with("0x") && name.size() <= 10 && is_hex(name.substr(2));
  return is_c_number ? fmt::format("{:0>8}", name.substr(2)) : name;
}

}  // namespace sfpga
