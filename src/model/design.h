// SPDX-License-Identifier: GPL-2.0-or-later
// What a job asks to have loaded.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/image.h"
#include "util/result.h"

namespace sfpga {

// These are the first and the last of some array tasks, and the step between them.
using TaskRange = std::array<std::uint64_t, 3>;

// A catalogue entry, or a user's file or bundle, as it was at submission.
struct Design {
  std::string catalog_name;
  std::string path;
  std::string sha256;   // This is empty for an entry of fpga.yaml, whose file may change.
  std::string version;  // Only an entry in the catalogue's folder has one.
  // What a client sends here only lets slurmctld refuse early and place well. The node looks again.
  Images images;
  std::string task;  // If this is set, the design is only for that array task.
  // The designs of a large array stand in a list among the snapshots, whose digest this is. One
  // design without digests then stands for all `tasks` whose files fit the same units.
  std::string list;
  std::vector<TaskRange> tasks;
  std::string pattern;  // This is the name of each task's file, with %a.

  std::string snapshots;        // If this is set, the user has copies of the files there.
  bool binds_at_start = false;  // Then only the path is known at submission.
  bool is_from_group = false;   // The entry is in a group's part of the catalogue.
  // A reset leaves on-chip memory as it is, so someone must say that this design does not mind.
  bool is_reusable = false;     // Its bundle or its catalogue entry says so.
  bool is_reuse_asked = false;  // The job says so, with --fpga-reuse.

  bool is_known_only_on_node() const { return binds_at_start || !list.empty(); }
  bool is_users_own() const { return catalog_name.empty(); }
  // Tells whether an administrator has approved the design.
  bool is_approved() const { return !is_users_own() && !is_from_group; }
  // Tells whether a job may start from what a reset has left of the design. After another user,
  // that user's data may still be on the chip, so then an administrator must have allowed it.
  bool may_skip_load(bool follows_own_user) const {
    return follows_own_user ? is_reusable || is_reuse_asked : is_reusable && is_approved();
  }
  // Gives the catalogue name or the file's base name, as a plain name.
  std::string name() const;
  // Gives the name with the version, for logs and messages.
  std::string label() const { return versioned_name(name(), version); }
  static std::string versioned_name(const std::string &name, const std::string &version) {
    return version.empty() ? name : name + "@" + version;
  }

  bool operator==(const Design &) const = default;
};

using Designs = std::vector<Design>;

// An entry of fpga.yaml's `catalog`.
struct ListedDesign {
  std::string path;
  std::optional<bool> is_reusable;  // If it is given, it overrules the bundle.
};

using ListedDesigns = std::map<std::string, ListedDesign>;

// A message carries each of a user's files as a descriptor, and the kernel allows it 253.
inline constexpr std::size_t most_user_files = 200;

// Gives the design's images, or one of which nothing is known if it lists none.
Images images_of(const Design &design);
// Gives the files that must be opened with the user's rights, each once, in the order of sending.
Strings user_files(const Designs &designs);

// Gives the digest of each of the user_files(), by path.
std::map<std::string, std::string> user_digests(const Designs &designs);

inline std::string snapshot_file(const std::string &folder, const std::string &sha256) {
  return folder + "/" + sha256 + "/file";
}

// Gives the path of the snapshot of one of the user_files(), or "".
std::string snapshot_of(const Designs &designs, const std::string &path);

// Gives one list for each array task that has designs of its own, or else `designs` alone.
std::vector<Designs> lists_by_task(const Designs &designs);

// `task` is empty for a job that is in no array.
Result<Designs> designs_of_task(const Designs &designs, const std::string &task);

bool is_digest(const std::string &text);

// A plain name is safe in a path or a list: 1 to 100 of [A-Za-z0-9._-], not starting with '.'.
bool is_plain_name(std::string_view name);
// Gives the last part of `path`, made into a plain name.
std::string plain_base_name(std::string_view path);

// Any client can send anything, so this checks every field.
Status check_well_formed(const Designs &designs);

// Tells whether encode_designs() has room for them.
bool are_few_enough(const Designs &designs);

// A client sends its designs to slurmctld in this form, and slurmctld keeps it with the job.
Result<std::string> encode_designs(const Designs &designs);
Result<Designs> decode_designs(std::string_view text);

}  // namespace sfpga
