// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/group_parts.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "model/design.h"
#include "util/nearest.h"

namespace sfpga {
namespace {

Path parts_dir(const Path &catalog_dir) { return catalog_dir / ".groups"; }

bool is_part_name(const std::string &name) { return is_plain_name(name) && !contains(name, '.'); }

std::optional<GroupPart> find_part(const Path &catalog_dir, const std::string &name) {
  const Path dir = parts_dir(catalog_dir) / name;
  struct stat status {};
  if (!is_part_name(name) || lstat(dir.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != 0 || (status.st_mode & S_IWOTH) != 0 || !check_trusted(dir.parent_path())) {
    return std::nullopt;
  }
  return GroupPart{name, dir, status.st_gid};
}

}  // namespace

std::string GroupPart::group_name() const {
  const ::group *entry = getgrgid(group);
  return entry != nullptr ? entry->gr_name : std::to_string(group);
}

Result<FileDescriptor> GroupPart::open(const Path &file) const {
  FileDescriptor opened = TRY(open_regular_file(file));
  struct stat status {};
  if (fstat(opened.get(), &status) != 0 || status.st_gid != group ||
      (status.st_mode & (S_IROTH | S_IWOTH)) != S_IROTH) {
    return fail("{} must belong to the group of {}, and be readable by all and not writable by all",
                quote(file.native()), name);
  }
  return opened;
}

std::vector<GroupPart> group_parts(const Path &catalog_dir) {
  std::vector<GroupPart> parts;
  for (const Path &dir : list_folder(parts_dir(catalog_dir))) {
    if (auto part = find_part(catalog_dir, dir.filename())) parts.push_back(std::move(*part));
  }
  return parts;
}

std::optional<GroupPart> part_of_design(const Path &catalog_dir, const std::string &design) {
  return contains(design, '.') ? find_part(catalog_dir, design.substr(0, design.find('.')))
                               : std::nullopt;
}

Status delegate_part(const Path &catalog_dir, const std::string &part, const std::string &group) {
  if (!is_part_name(part))
    return fail("{} must be made of letters, digits, '_' and '-'", quote(part));
  const ::group *entry = getgrnam(group.c_str());
  if (entry == nullptr) return fail("there is no group {}", quote(group));
  const gid_t id = entry->gr_gid;
  if (id == 0) return fail("root's own group cannot have a part");
  if (const auto present = find_part(catalog_dir, part)) {
    if (present->group == id) return {};
    return fail("{} belongs to the group {}; revoke it first", part, present->group_name());
  }
  const Path dir = parts_dir(catalog_dir) / part;
  TRY(make_directories(dir, 0755));
  if (chown(dir.c_str(), 0, id) != 0 || chmod(dir.c_str(), GroupPart::folder_mode) != 0)
    return fail_errno("cannot give {} to {}", dir.native(), quote(group));
  return {};
}

Result<Path> revoke_part(const Path &catalog_dir, const std::string &part) {
  const auto present = find_part(catalog_dir, part);
  if (!present) {
    const Strings names = transformed(group_parts(catalog_dir), &GroupPart::name);
    return fail("no group has a part {}{}", quote(part), did_you_mean(part, names));
  }
  Path attic = parts_dir(catalog_dir) / fmt::format(".revoked-{}-{}", part, time(nullptr));
  if (chmod(present->dir.c_str(), 0755) != 0 || rename(present->dir.c_str(), attic.c_str()) != 0)
    return fail_errno("cannot move {}", present->dir.native());
  return attic;
}

}  // namespace sfpga
