// SPDX-License-Identifier: GPL-2.0-or-later
// Whose rights a process has.
#pragma once

#include <grp.h>
#include <unistd.h>

#include <vector>

namespace sfpga {

struct Credentials {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

inline constexpr uid_t nobody = 65534;

// For good. It allocates nothing, so a forked child may call it. Sets errno on failure.
inline bool become(const Credentials &user) noexcept {
  return setgroups(user.groups.size(), user.groups.data()) == 0 && setgid(user.gid) == 0 &&
         setuid(user.uid) == 0;
}

}  // namespace sfpga
