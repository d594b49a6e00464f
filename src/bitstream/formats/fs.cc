// SPDX-License-Identifier: GPL-2.0-or-later
// Gowin's image: lines of the digits 0 and 1, and comments. After a preamble each line is a
// command, and the last command gives the number of frames that follow.
#include "bitstream/formats/formats.h"
#include "util/take_field.h"

namespace sfpga::formats {
namespace {

constexpr std::string_view preamble = "1010010111000011";
constexpr std::size_t longest_line = 65536;

// Calls `take` with each line that is not empty, without the spaces around it.
Status for_each_line(const ByteRange &file, const Take &take) {
  std::string pending;
  for (std::uint64_t at = 0; at < file.size();) {
    const std::string block = TRY(file.read_some(at, longest_line));
    pending += at == 0 ? without_byte_order_mark(block) : block;
    at += block.size();
    if (at == file.size()) pending += '\n';
    const std::size_t whole = pending.find_last_of("\r\n") + 1;
    std::ranges::replace(pending, '\r', '\n');
    for (std::string_view lines(pending.data(), whole); !lines.empty();) {
      if (const std::string line = trimmed(take_field(lines, '\n')); !line.empty()) TRY(take(line));
    }
    if (pending.erase(0, whole).size() > longest_line)
      return fail("it has a line of more than {} characters", longest_line);
  }
  return {};
}

bool is_digits(std::string_view line) {
  return std::ranges::all_of(line, [](char letter) { return letter == '0' || letter == '1'; });
}

std::uint32_t number_in(std::string_view digits) {
  std::uint32_t number = 0;
  for (const char digit : digits) number = number << 1U | (digit == '1' ? 1U : 0U);
  return number;
}

}  // namespace

bool is_fs(std::string_view head) {
  const std::size_t mark = head.find(preamble);
  if (mark == std::string_view::npos) return false;
  return std::ranges::all_of(split(without_byte_order_mark(head.substr(0, mark)), "\r\n"),
                             [](const std::string &line) {
                               return trimmed(line).starts_with("//") || is_digits(trimmed(line));
                             });
}

Status parse_fs(const ByteRange &file, Identity &identity) {
  enum Command : unsigned { check_idcode = 0x06, write_frames = 0x3b };
  ImageFacts &facts = identity.facts;
  facts.format = image_format::fs;
  std::optional<std::uint64_t> frames;
  std::uint64_t lines_after = 0;
  TRY(write_plain_fs(file, [&](std::string_view line) {
    line.remove_suffix(1);
    const unsigned command = number_in(line.substr(1, 7));
    if (frames) {
      ++lines_after;
    } else if (command == check_idcode && line.size() == 64) {
      facts.idcode = canonical_idcode(number_in(line.substr(32)));
    } else if (command == write_frames && line.size() == 32) {
      frames = number_in(line.substr(16));
    }
    return Status{};
  }));
  if (!frames || lines_after <= *frames)
    return fail("it is truncated: it ends before its last frame has ended");
  facts.part = part_of_idcode(facts.idcode);
  return {};
}

Status write_plain_fs(const ByteRange &file, const Take &take) {
  return for_each_line(file, [&take](std::string_view line) -> Status {
    if (line.starts_with("//")) return {};
    if (!is_digits(line)) return fail("it has a line that is not of 0 and 1: {}", quote(line));
    if (line.size() % 8 != 0) return fail("it is truncated: a line is not of whole bytes");
    return take(std::string(line) + '\n');
  });
}

}  // namespace sfpga::formats
