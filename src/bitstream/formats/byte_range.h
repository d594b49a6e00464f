// SPDX-License-Identifier: GPL-2.0-or-later
// Reading parts of a file that may be cut short, compressed or hostile, in constant memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "util/result.h"

namespace sfpga {

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Gives fewer bytes than `count` only at the end.
  virtual Result<std::string> read(std::uint64_t offset, std::size_t count) = 0;
};

// The caller keeps owning `file`.
std::unique_ptr<ByteSource> file_source(int file);

// A part of a source, whose bounds every read is checked against. `what` names the wanted bytes in
// the message for a file that ends too soon.
class ByteRange {
 public:
  ByteRange(ByteSource &source, std::uint64_t size) : source_(&source), size_(size) {}

  std::uint64_t start() const { return start_; }
  std::uint64_t size() const { return size_; }
  Result<ByteRange> part(std::uint64_t offset, std::uint64_t size, std::string_view what) const;
  Result<std::string> read(std::uint64_t offset, std::size_t count, std::string_view what) const;
  // Gives up to `count` bytes, and fewer at the end of the range.
  Result<std::string> read_some(std::uint64_t offset, std::size_t count) const;

 private:
  ByteSource *source_;
  std::uint64_t start_ = 0;
  std::uint64_t size_;
};

// Reads an integer at `offset`, which must lie within `bytes`.
template <typename T>
T little_endian(std::string_view bytes, std::size_t offset = 0) {
  std::uint64_t value = 0;
  for (std::size_t i = sizeof(T); i-- > 0;) {
    value = value << 8U | static_cast<unsigned char>(bytes.at(offset + i));
  }
  return static_cast<T>(value);
}

template <typename T>
T big_endian(std::string_view bytes, std::size_t offset = 0) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < sizeof(T); ++i) {
    value = value << 8U | static_cast<unsigned char>(bytes.at(offset + i));
  }
  return static_cast<T>(value);
}

// Gives a file's text up to its first NUL or line end, cut short and made safe to print.
std::string text_field(std::string_view bytes);

inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

// Takes a stream, piece by piece.
using Take = std::function<Status(std::string_view)>;

// A gzip stream may unpack to this much. It is below the limit for a plain file, so that an endless
// stream is refused soon.
inline constexpr std::uint64_t largest_unpacked = std::uint64_t{1} << 30;

bool is_gzip(std::string_view head);

// Gives what `packed` unpacks to. A read that goes far back starts again from the beginning.
std::unique_ptr<ByteSource> gzip_source(const ByteRange &packed);

// Reads `source` to its end, which checks its checksum, and returns its size. With `copy` it also
// writes there.
Result<std::uint64_t> unpack_all(ByteSource &source, int copy = -1);

}  // namespace sfpga
