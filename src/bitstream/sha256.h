// SPDX-License-Identifier: GPL-2.0-or-later
// SHA-256 by OpenSSL, which is loaded on first use. Linked to the plugins, it would add about a
// tenth to the start of every step in the cluster, and hardly any step hashes.
#pragma once

#include <openssl/evp.h>

#include <memory>
#include <string>
#include <string_view>

#include "util/result.h"

namespace sfpga {

class Sha256 {
 public:
  static Result<Sha256> begin();

  Status add(std::string_view data);
  // In lower-case hex.
  Result<std::string> finish();

 private:
  Sha256() = default;

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{nullptr, nullptr};
  decltype(&EVP_DigestUpdate) update_ = nullptr;
  decltype(&EVP_DigestFinal_ex) final_ = nullptr;
};

}  // namespace sfpga
