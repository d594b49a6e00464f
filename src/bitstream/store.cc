// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/store.h"

#include <sys/acl.h>

#include <memory>

#include "core/text.h"

namespace sfpga {

// An ACL and not chown: an owner could change a file after it was checked.
Status Store::create(std::uint32_t job_id, uid_t reader) const {
  const Path folder = folder_of(job_id);
  TRY(make_directories(folder, 0700));
  const std::string text = fmt::format("u::rwx,u:{}:r-x,g::---,m::r-x,o::---", reader);
  const std::unique_ptr<std::remove_pointer_t<acl_t>, decltype(&acl_free)> acl(
      acl_from_text(text.c_str()), acl_free);
  if (!acl || acl_set_file(folder.c_str(), ACL_TYPE_ACCESS, acl.get()) != 0) {
    return fail_errno("cannot set an ACL on {}", folder.native());
  }
  return {};
}

}  // namespace sfpga
