// SPDX-License-Identifier: GPL-2.0-or-later
// An ACL lets one user at a file that stays root's, so that the user cannot pass it on or keep it.
#pragma once

#include <sys/acl.h>

#include <memory>

#include "util/file.h"

namespace sfpga {

// `text` is the whole ACL, as setfacl takes it.
inline Status set_acl(const Path &path, const std::string &text) {
  const std::unique_ptr<std::remove_pointer_t<acl_t>, decltype(&acl_free)> acl(
      acl_from_text(text.c_str()), acl_free);
  if (acl && acl_set_file(path.c_str(), ACL_TYPE_ACCESS, acl.get()) == 0) return {};
  return fail_errno("cannot set an ACL on {}", path.native());
}

}  // namespace sfpga
