// SPDX-License-Identifier: GPL-2.0-or-later
// What goes to `sfpgad --lister`, and comes back.
#pragma once

#include "model/json.h"
#include "process/process.h"
#include "util/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Credentials, uid, gid, groups)

namespace lister {

inline constexpr unsigned lister_version = 1;

struct Listing {
  Credentials user;
  Designs designs;
  std::string error;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Listing, user, designs, error)

}  // namespace lister
}  // namespace sfpga
