// SPDX-License-Identifier: GPL-2.0-or-later
// AMD's raw configuration data: padding, a sync word, and packets that write registers. Frame data
// can hold any pattern, so the packets are walked and nothing is searched for inside them.
#include <cstring>

#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

constexpr std::uint32_t sync_word = 0xaa995566;
constexpr unsigned most_dies = 8;
constexpr unsigned most_nested_streams = 1000;

enum Register : std::uint32_t {
  frame_address = 1,
  frame_data = 2,
  command = 4,
  repeat_frame = 10,
  encryption_vector = 11,
  device_id = 12,
  next_die = 30,
};

enum Command : std::uint32_t { switch_clock = 9, desync = 13, reboot = 15 };

// Tells whether the words are swapped. Gives nothing unless only padding precedes the sync word.
std::optional<bool> word_order(std::string_view head) {
  for (std::size_t at = 0; at + 4 <= head.size(); at += 4) {
    const auto word = big_endian<std::uint32_t>(head, at);
    if (word == sync_word || word == __builtin_bswap32(sync_word)) return word != sync_word;
    if (!contains(std::array{0xffffffffU, 0xbbU, 0xbb000000U, 0x11220044U, 0x44002211U}, word))
      break;
  }
  return std::nullopt;
}

class PacketWalk {
 public:
  explicit PacketWalk(bool swapped) : swapped_(swapped) {}

  Status walk(const ByteRange &data, unsigned die = 0) {
    Stream stream{die};
    const std::uint64_t word_count = data.size() / 4;
    for (std::uint64_t next = 0; next < word_count && !is_opaque_;) {
      const std::string block = TRY(data.read_some(next * 4, std::size_t{32} << 10));
      next += walk_block(block, next + block.size() / 4 == word_count, stream);
      const ByteRange last =
          TRY(data.part((next - stream.count) * 4, stream.count * 4ULL, "a packet"));
      if (!stream.is_nesting()) continue;
      if (++nested_streams_ > most_nested_streams) {
        return fail("it has more than {} streams for other dies", most_nested_streams);
      }
      TRY(walk(last, die + 1));
    }
    if (is_opaque_ || die > 0 || (!stream.is_synced && data.size() % 4 == 0)) return {};
    return fail("it is truncated: its configuration data breaks off at byte {}", data.size());
  }

  void describe(ImageFacts &facts) const {
    if (idcode_) facts.idcode = canonical_idcode(*idcode_);
    if (is_opaque_) return;
    // Nothing flags a partial image, but only a full one switches the configuration clock.
    facts.extent = switches_clock_ ? image_extent::full : image_extent::partial;
    if (switches_clock_ || first_frame_ == no_frame) return;
    const std::uint64_t die = first_frame_ >> 32U;
    const auto address = static_cast<std::uint32_t>(first_frame_);
    facts.first_frame = fmt::format("{}{:08x}", die > 0 ? fmt::format("{}:", die) : "", address);
  }

 private:
  static constexpr std::uint32_t no_operation = 0x20000000;
  static constexpr std::uint64_t no_frame = UINT64_MAX;

  struct Stream {
    unsigned die = 0;
    bool is_synced = false;
    std::uint32_t target = 0;
    std::uint32_t count = 0;  // The number of words that the last packet wrote.
    std::uint32_t address = 0;

    bool is_nesting() const { return target == next_die && count > 0 && die + 1 < most_dies; }
  };

  // Gives the number of words walked, which the last packet can take past the block's end. A
  // compressed image is nearly all small packets, so this loop decides the speed.
  std::uint64_t walk_block(std::string_view block, bool is_last, Stream &stream) {
    const std::size_t size = block.size() / 4;
    const auto word_at = [this, bytes = block.data()](std::uint64_t index) {
      std::uint32_t word = 0;
      std::memcpy(&word, bytes + index * 4, 4);
      return swapped_ ? le32toh(word) : be32toh(word);
    };
    // A header's first value must be in the block too.
    const std::size_t end = is_last ? size : size - 1;
    std::uint64_t at = 0;
    do {
      const std::uint32_t word = word_at(at++);
      stream.count = stream.is_synced ? read_header(word, stream) : 0;
      stream.is_synced = stream.is_synced || word == sync_word;
      if (stream.count > 0 && at < size) take_value(word_at(at), stream);
      at += stream.count;
    } while (at < end && !is_opaque_ && !stream.is_nesting());
    return at;
  }

  // Gives the number of words that follow the header.
  std::uint32_t read_header(std::uint32_t header, Stream &stream) {
    if (header == no_operation || header == 0xffffffff || header == sync_word) return 0;
    const std::uint32_t type = header >> 29U;
    if (type == 1) stream.target = header >> 13U & 0x3fffU;
    // Spartan-6 has 16-bit packets, and what follows an encryption vector is ciphertext.
    is_opaque_ =
        (type != 1 && type != 2) || stream.target > 31 || stream.target == encryption_vector;
    const bool is_write = (header >> 27U & 3U) == 2;
    return is_opaque_ || !is_write ? 0 : header & (type == 1 ? 0x7ffU : 0x7ffffffU);
  }

  void take_value(std::uint32_t value, Stream &stream) {
    if (stream.target == device_id && stream.die == 0 && !idcode_) idcode_ = value;
    if (stream.target == frame_address) stream.address = value;
    if (stream.target == frame_data || stream.target == repeat_frame) {
      first_frame_ = std::min(first_frame_, std::uint64_t{stream.die} << 32U | stream.address);
    }
    if (stream.target != command) return;
    switches_clock_ = switches_clock_ || value == switch_clock;
    stream.is_synced = value != desync && value != reboot;
  }

  bool swapped_;
  bool is_opaque_ = false;
  bool switches_clock_ = false;
  unsigned nested_streams_ = 0;
  std::optional<std::uint32_t> idcode_;
  std::uint64_t first_frame_ = no_frame;  // The high half is the die, and the low half the address.
};

}  // namespace

bool is_bin(std::string_view head) { return word_order(head).has_value(); }

Status parse_bin(const ByteRange &file, Identity &identity) {
  const std::string head = TRY(file.read_some(0, 4096));
  identity.facts.format = image_format::bin;
  identity.is_word_swapped = word_order(head).value_or(false);
  PacketWalk packets(identity.is_word_swapped);
  TRY(packets.walk(file));
  packets.describe(identity.facts);
  return {};
}

}  // namespace sfpga::formats
