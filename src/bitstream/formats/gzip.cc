// SPDX-License-Identifier: GPL-2.0-or-later
// Reading a gzip stream, which may lie inside another file.
#include "bitstream/formats/byte_range.h"

#include <zlib.h>

#include <algorithm>

#include "util/file.h"

namespace sfpga {
namespace {

constexpr std::size_t gzip_block = std::size_t{256} << 10;

// zlib's own gzread() takes only a whole file, and an .aocx has a gzip inside it.
class GzipSource : public ByteSource {
 public:
  explicit GzipSource(const ByteRange &packed) : packed_(packed) {
    constexpr int gzip_framing = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_framing) != Z_OK) throw std::bad_alloc();
  }
  GzipSource(const GzipSource &) = delete;
  GzipSource &operator=(const GzipSource &) = delete;
  ~GzipSource() override { inflateEnd(&stream_); }

  Result<std::string> read(std::uint64_t offset, std::size_t count) override {
    if (offset < block_start_) rewind();
    std::string bytes;
    while (bytes.size() < count) {
      const std::uint64_t within = offset + bytes.size() - block_start_;
      if (within < block_.size()) {
        bytes.append(block_, static_cast<std::size_t>(within), count - bytes.size());
      } else if (has_ended_) {
        break;
      } else {
        TRY(next_block());
      }
    }
    return bytes;
  }

 private:
  void rewind() {
    inflateReset(&stream_);
    stream_.avail_in = 0;
    input_end_ = block_start_ = 0;
    block_.clear();
    has_ended_ = false;
  }

  Status next_block() {
    // The end of the last block stays, so that a parser can step back a little without a rewind.
    const std::size_t kept = std::min(block_.size(), gzip_block / 4);
    block_start_ += block_.size() - kept;
    block_.erase(0, block_.size() - kept).resize(kept + gzip_block);
    stream_.next_out = reinterpret_cast<Bytef *>(&block_[kept]);
    stream_.avail_out = gzip_block;
    while (stream_.avail_out > 0 && !has_ended_) TRY(inflate_some());
    block_.resize(block_.size() - stream_.avail_out);
    if (block_start_ + block_.size() <= largest_unpacked) return {};
    return fail("it unpacks to more than {} GiB", largest_unpacked >> 30);
  }

  // It never reads back, which would start an outer gzip stream from its beginning.
  Result<std::string> next_input() const {
    constexpr std::size_t length_of_mark = 3;
    const std::string known = input_.substr(input_.size() - stream_.avail_in, length_of_mark);
    return known + TRY(packed_.read_some(input_end_, length_of_mark - known.size()));
  }

  Status inflate_some() {
    if (stream_.avail_in == 0) {
      input_ = TRY(packed_.read_some(input_end_, gzip_block));
      input_end_ += input_.size();
      stream_.next_in = reinterpret_cast<Bytef *>(input_.data());
      stream_.avail_in = static_cast<uInt>(input_.size());
    }
    const int outcome = inflate(&stream_, Z_NO_FLUSH);
    if (outcome == Z_BUF_ERROR) return fail("it is truncated: its gzip stream breaks off");
    if (outcome == Z_STREAM_END) {
      // Files can be joined, as pigz and bgzip do. Anything else after the end is ignored.
      has_ended_ = !is_gzip(TRY(next_input()));
      inflateReset(&stream_);
    } else if (outcome != Z_OK) {
      return fail("its gzip stream is damaged: {}", stream_.msg != nullptr ? stream_.msg : "");
    }
    return {};
  }

  ByteRange packed_;
  z_stream stream_{};
  std::string input_;
  std::uint64_t input_end_ = 0;
  std::string block_;
  std::uint64_t block_start_ = 0;
  bool has_ended_ = false;
};

}  // namespace

bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b\x08"); }

std::unique_ptr<ByteSource> gzip_source(const ByteRange &packed) {
  return std::make_unique<GzipSource>(packed);
}

Result<std::uint64_t> unpack_all(ByteSource &source, int copy) {
  for (std::uint64_t size = 0;;) {
    const std::string bytes = TRY(source.read(size, gzip_block));
    if (bytes.empty()) return size;
    size += bytes.size();
    if (copy >= 0) TRY(within("cannot store it", write_all(copy, bytes)));
  }
}

}  // namespace sfpga
