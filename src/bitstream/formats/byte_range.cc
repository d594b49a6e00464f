// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/formats/byte_range.h"

#include <unistd.h>

#include <algorithm>

#include "util/text.h"

namespace sfpga {
namespace {

class FileSource : public ByteSource {
 public:
  explicit FileSource(int file) : file_(file) {}

  Result<std::string> read(std::uint64_t offset, std::size_t count) override {
    std::string bytes(count, '\0');
    std::size_t done = 0;
    while (done < count) {
      const ssize_t got = TEMP_FAILURE_RETRY(
          pread(file_, &bytes[done], count - done, static_cast<off_t>(offset + done)));
      if (got < 0) return fail_errno("cannot read it");
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    bytes.resize(done);
    return bytes;
  }

 private:
  int file_;
};

}  // namespace

std::unique_ptr<ByteSource> file_source(int file) { return std::make_unique<FileSource>(file); }

Result<ByteRange> ByteRange::part(std::uint64_t offset, std::uint64_t size,
                                  std::string_view what) const {
  if (offset > size_ || size > size_ - offset) {
    return fail("it is truncated: {} needs {} bytes from byte {}, and there are {} in all", what,
                size, offset, size_);
  }
  ByteRange inner = *this;
  inner.start_ += offset;
  inner.size_ = size;
  return inner;
}

Result<std::string> ByteRange::read(std::uint64_t offset, std::size_t count,
                                    std::string_view what) const {
  std::string bytes = TRY(source_->read(TRY(part(offset, count, what)).start_, count));
  if (bytes.size() < count) return fail("it shrank while it was being read");
  return bytes;
}

Result<std::string> ByteRange::read_some(std::uint64_t offset, std::size_t count) const {
  if (offset >= size_) return "";
  return read(offset, static_cast<std::size_t>(std::min<std::uint64_t>(count, size_ - offset)), "");
}

std::string text_field(std::string_view bytes) {
  constexpr std::size_t longest = 200;
  const std::size_t end = bytes.find_first_of(std::string_view("\0\r\n", 3));
  return printable(bytes.substr(0, std::min(end, longest)));
}

}  // namespace sfpga
