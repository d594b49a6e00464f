// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/digest.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <vector>

namespace sfpga {
namespace {

Failure too_large() { return fail("it is larger than {} GiB", largest_bitstream >> 30); }

using Digest = std::array<unsigned char, 32>;

Result<std::string> in_hex(bool is_computed, const Digest &digest) {
  if (!is_computed) return fail("OpenSSL cannot compute SHA-256");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

Result<std::uint64_t> bitstream_size(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0) return fail_errno("cannot examine it");
  if (!S_ISREG(status.st_mode)) return fail("it is not a regular file");
  if (status.st_size == 0) return fail("it is empty");
  if (static_cast<std::uint64_t>(status.st_size) > largest_bitstream) return too_large();
  return static_cast<std::uint64_t>(status.st_size);
}

Result<std::string> digest_bitstream(int file, int copy, const std::stop_token &stop) {
  TRY(bitstream_size(file));
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  bool hashed = context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  std::vector<char> block(std::size_t{32} << 10);  // Larger ones measured slower.
  for (off_t offset = 0; hashed;) {
    if (stop.stop_requested()) return fail("hashing it was stopped");
    const ssize_t count = TEMP_FAILURE_RETRY(pread(file, block.data(), block.size(), offset));
    if (count < 0) return fail_errno("cannot read it");
    if (count == 0) break;
    offset += count;
    if (static_cast<std::uint64_t>(offset) > largest_bitstream) return too_large();  // It grew.
    const std::string_view data(block.data(), static_cast<std::size_t>(count));
    hashed = EVP_DigestUpdate(context.get(), data.data(), data.size()) == 1;
    if (copy >= 0) TRY(within("cannot store it", write_all(copy, data)));
  }
  Digest digest{};
  return in_hex(hashed && EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1, digest);
}

Result<std::string> digest_text(std::string_view text) {
  Digest digest{};
  return in_hex(
      EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1,
      digest);
}

}  // namespace sfpga
