// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/digest.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <vector>

// Finds a function, with the type that OpenSSL's header gives it.
#define FIND_FUNCTION(library, name) TRY(find_function<decltype(name)>(library, #name))

namespace sfpga {
namespace {

Failure too_large() { return fail("it is larger than {} GiB", largest_bitstream >> 30); }

// Names the library whose headers we were built with.
std::string library_name() {
#ifdef OPENSSL_SHLIB_VERSION
  return fmt::format("libcrypto.so.{}", OPENSSL_SHLIB_VERSION);
#else
  return "libcrypto.so." SHLIB_VERSION_NUMBER;
#endif
}

template <typename Function>
Result<Function *> find_function(void *library, const char *name) {
  void *address = dlsym(library, name);
  if (address == nullptr) return fail("{} has no {}", library_name(), name);
  return reinterpret_cast<Function *>(address);
}

Failure refusal() { return fail("OpenSSL cannot compute SHA-256"); }

// SHA-256 by OpenSSL, which is loaded on first use. Linked to the plugins, it would add about a
// tenth to the start of every step in the cluster, and hardly any step hashes.
class Sha256 {
 public:
  static Result<Sha256> begin();

  Status add(std::string_view data);
  // Gives the digest in lower-case hex.
  Result<std::string> finish();

 private:
  Sha256() = default;

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{nullptr, nullptr};
  decltype(&EVP_DigestUpdate) update_ = nullptr;
  decltype(&EVP_DigestFinal_ex) final_ = nullptr;
};

Result<Sha256> Sha256::begin() {
  // The library is never unloaded, so only the first call is slow.
  void *library = dlopen(library_name().c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return fail("cannot load OpenSSL: {}", dlerror());
  const auto create = FIND_FUNCTION(library, EVP_MD_CTX_new);
  const auto destroy = FIND_FUNCTION(library, EVP_MD_CTX_free);
  const auto initialise = FIND_FUNCTION(library, EVP_DigestInit_ex);
  const auto algorithm = FIND_FUNCTION(library, EVP_sha256);
  Sha256 hash;
  hash.update_ = FIND_FUNCTION(library, EVP_DigestUpdate);
  hash.final_ = FIND_FUNCTION(library, EVP_DigestFinal_ex);
  hash.context_ = {create(), destroy};
  if (!hash.context_ || initialise(hash.context_.get(), algorithm(), nullptr) != 1)
    return refusal();
  return hash;
}

Status Sha256::add(std::string_view data) {
  if (update_(context_.get(), data.data(), data.size()) != 1) return refusal();
  return {};
}

Result<std::string> Sha256::finish() {
  std::array<unsigned char, 32> digest{};
  if (final_(context_.get(), digest.data(), nullptr) != 1) return refusal();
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
  Sha256 hash = TRY(Sha256::begin());
  std::vector<char> block(std::size_t{32} << 10);  // Larger blocks measured slower.
  for (off_t offset = 0;;) {
    if (stop.stop_requested()) return fail("hashing it was stopped");
    const ssize_t count = TEMP_FAILURE_RETRY(pread(file, block.data(), block.size(), offset));
    if (count < 0) return fail_errno("cannot read it");
    if (count == 0) return hash.finish();
    offset += count;
    // The file grew.
    if (static_cast<std::uint64_t>(offset) > largest_bitstream) return too_large();
    const std::string_view data(block.data(), static_cast<std::size_t>(count));
    TRY(hash.add(data));
    if (copy >= 0) TRY(within("cannot store it", write_all(copy, data)));
  }
}

Result<std::string> digest_text(std::string_view text) {
  Sha256 hash = TRY(Sha256::begin());
  TRY(hash.add(text));
  return hash.finish();
}

}  // namespace sfpga
