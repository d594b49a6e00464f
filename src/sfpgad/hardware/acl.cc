// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/acl.h"

#include <sys/acl.h>

#include <memory>

namespace sfpga {

Status set_acl(const Path &path, const std::string &text) {
  const std::unique_ptr<std::remove_pointer_t<acl_t>, decltype(&acl_free)> acl(
      acl_from_text(text.c_str()), acl_free);
  if (acl && acl_set_file(path.c_str(), ACL_TYPE_ACCESS, acl.get()) == 0) return {};
  return fail_errno("cannot set an ACL on {}", path.native());
}

}  // namespace sfpga
