// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of the catalogue that root has handed to groups: the designs named PART.SOMETHING.
//
// Each is a folder of root's in CATALOG_DIR/.groups that its group can write. Root changes nothing
// inside one, since a member could lead it anywhere by a link.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "util/file.h"
#include "util/text.h"

namespace sfpga {

struct GroupPart {
  std::string name;
  Path dir;
  gid_t group = 0;

  static constexpr mode_t folder_mode = 02775;

  std::string group_name() const;

  // Opens a file only if it belongs to the group and all can read it, wherever its links lead.
  Result<FileDescriptor> open(const Path &file) const;
};

std::vector<GroupPart> group_parts(const Path &catalog_dir);
std::optional<GroupPart> part_of_design(const Path &catalog_dir, const std::string &design);

Status delegate_part(const Path &catalog_dir, const std::string &part, const std::string &group);

// Gives the folder to which the part's designs were moved.
Result<Path> revoke_part(const Path &catalog_dir, const std::string &part);

}  // namespace sfpga
