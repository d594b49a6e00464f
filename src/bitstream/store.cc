// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/store.h"

#include <fcntl.h>
#include <sys/acl.h>
#include <sys/stat.h>

#include <memory>

#include "core/text.h"

namespace sfpga {
namespace {

// An ACL and not chown: an owner could change the file after it was checked.
Status admit_reader(const Path &folder, uid_t reader) {
  const std::string text = fmt::format("u::rwx,u:{}:r-x,g::---,m::r-x,o::---", reader);
  const std::unique_ptr<std::remove_pointer_t<acl_t>, decltype(&acl_free)> acl(
      acl_from_text(text.c_str()), acl_free);
  if (!acl || acl_set_file(folder.c_str(), ACL_TYPE_ACCESS, acl.get()) != 0) {
    return fail_errno("cannot set an ACL on {}", folder.native());
  }
  return {};
}

}  // namespace

Result<Store::NewFile> Store::create(std::uint32_t job_id, uid_t reader,
                                     const std::string &name) const {
  const Path folder = root_ / std::to_string(job_id);
  TRY(make_directories(folder, 0700));
  TRY(admit_reader(folder, reader));
  NewFile created{folder / name, TRY(open_file(folder / name, O_WRONLY | O_CREAT | O_EXCL, 0400))};
  if (fchmod(created.file.get(), 0444) != 0) {
    return fail_errno("cannot make {} readable", created.path.native());
  }
  return created;
}

Status Store::remove(std::uint32_t job_id) const {
  const Path folder = root_ / std::to_string(job_id);
  std::error_code code;
  std::filesystem::remove_all(folder, code);
  if (code) return fail("cannot remove {}: {}", folder.native(), code.message());
  return {};
}

std::vector<std::uint32_t> Store::job_ids() const {
  std::vector<std::uint32_t> ids;
  std::error_code no_store_yet;
  for (const auto &entry : std::filesystem::directory_iterator(root_, no_store_yet)) {
    if (const auto id = parse_unsigned(entry.path().filename().native())) {
      ids.push_back(static_cast<std::uint32_t>(*id));
    }
  }
  return ids;
}

}  // namespace sfpga
