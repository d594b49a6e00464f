// SPDX-License-Identifier: GPL-2.0-or-later
// Lattice's two kinds of image. Each has some comments, a preamble, and commands. That of the ECP5,
// Nexus and MachXO is called .bit, and that of the iCE40 .bin.
#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view ice40_preamble = "\x7e\xaa\x99\x7e";
constexpr std::size_t longest_header = 4096;

bool has_comments(std::string_view head) {
  return head.starts_with("\xff\x00"sv) || head.starts_with("LSCC\xff\x00"sv);
}

// The others are those of encrypted images.
constexpr std::string_view plain_preamble = "\xff\xff\xbd\xb3";
std::size_t find_preamble(std::string_view head) {
  return std::min(
      {head.find(plain_preamble), head.find("\xff\xff\xbf\xb3"), head.find("\xff\xff\xbe\xb3")});
}

std::string comment_after(std::string_view comments, std::string_view key) {
  const std::size_t at = comments.find(key);
  return at == std::string_view::npos ? "" : trimmed(text_field(comments.substr(at + key.size())));
}

// Only padding and a reset of the CRC come before the command that checks the IDCODE.
std::optional<std::uint32_t> checked_idcode(std::string_view commands) {
  for (std::size_t at = 0; at + 8 <= commands.size(); at += commands[at] == '\x3b' ? 4 : 1) {
    if (commands[at] == '\xe2') return big_endian<std::uint32_t>(commands, at + 4);
    if (commands[at] != '\xff' && commands[at] != '\x3b') break;
  }
  return std::nullopt;
}

}  // namespace

bool is_lattice(std::string_view head) {
  return has_comments(head) && find_preamble(head) < head.find(ice40_preamble);
}

Status parse_lattice(const ByteRange &file, Identity &identity) {
  const std::string head = TRY(file.read_some(0, longest_header));
  const std::size_t preamble = find_preamble(head);
  const std::string_view comments = std::string_view(head).substr(0, preamble);
  ImageFacts &facts = identity.facts;
  facts.format = image_format::lattice;
  facts.part = comment_after(comments, "Part:");
  identity.name = comment_after(comments, "Design name:");
  if (head.find(plain_preamble) != preamble) return {};

  if (const auto idcode = checked_idcode(TRY(file.read_some(preamble + 4, 256)))) {
    facts.idcode = canonical_idcode(*idcode);
    // An image can be packed for another part than its comment names.
    const std::string checked = part_of_whole_idcode(*idcode);
    if (!checked.empty() && (facts.part.empty() || !is_same_part(facts.part, checked)))
      facts.part = checked;
  }
  constexpr std::string_view program_done = "\x5e\x00\x00\x00\xff"sv;
  const std::string tail =
      TRY(file.read_some(file.size() - std::min<std::uint64_t>(file.size(), 65536), 65536));
  const bool is_ecp5 = to_lower(facts.part).starts_with("lfe5");
  if (is_ecp5 && (tail + '\xff').find(program_done) == std::string::npos)
    return fail("it is truncated: it lacks the command that starts the design");
  return {};
}

bool is_ice40(std::string_view head) {
  return head.starts_with(ice40_preamble) ||
         (has_comments(head) && head.find(ice40_preamble) != std::string_view::npos);
}

// A command's byte has its code and the length of its operand.
Status parse_ice40(const ByteRange &file, Identity &identity) {
  enum Code : unsigned { action = 0, set_width = 6, set_height = 7 };
  enum Action : unsigned { write_cram = 1, write_bram = 3, wake_up = 6, reboot = 8 };
  constexpr unsigned most_commands = 1000;

  identity.facts.format = image_format::ice40;
  std::uint64_t at = TRY(file.read_some(0, longest_header)).find(ice40_preamble) + 4;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  for (unsigned count = 0; count < most_commands; ++count) {
    const unsigned command = big_endian<std::uint8_t>(TRY(file.read(at, 1, "a command")));
    const std::string bytes = TRY(file.read(at + 1, command & 0xfU, "a command"));
    at += 1 + bytes.size();
    const unsigned operand =
        bytes.empty() ? 0 : big_endian<std::uint16_t>('\0' + bytes, bytes.size() - 1);
    if (command >> 4U == set_width) width = operand + 1;
    if (command >> 4U == set_height) height = operand;
    if (command >> 4U != action) continue;
    if (operand == wake_up || operand == reboot) return {};
    if (operand == write_cram && identity.facts.part.empty())
      identity.facts.part = part_of_data_size(width * height);
    if (operand == write_cram || operand == write_bram)
      at += TRY(file.part(at, width * height / 8 + 2, "its data")).size();
  }
  return fail("it has more than {} commands", most_commands);
}

}  // namespace sfpga::formats
