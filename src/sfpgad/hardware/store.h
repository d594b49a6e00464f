// SPDX-License-Identifier: GPL-2.0-or-later
// The root-owned copies of the files that jobs load.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "util/file.h"

namespace sfpga {

// Fails unless a folder of state_dir has room for `size` more bytes.
Status check_room(const Path &folder, std::uint64_t size);

struct StoreSettings {
  std::string root;
  std::string cache;  // The cache must be on the same file system as the root.
  unsigned limit_mib = 0;
};

// The store has a folder for each job, which that job's user can read and only root can change. Its
// cache, for root alone, has a second link to each file that a later job may need. Several
// processes can use the store at once.
class Store {
 public:
  explicit Store(StoreSettings settings) : settings_(std::move(settings)) {}

  const StoreSettings &settings() const { return settings_; }
  Path root() const { return settings_.root; }
  Path folder_of(std::uint32_t job_id) const { return root() / std::to_string(job_id); }
  Status create(std::uint32_t job_id, uid_t reader) const;
  Status remove(std::uint32_t job_id) const { return remove_tree(folder_of(job_id)); }

  // Opens a new file in the job's folder for writing. It has `size` already, so that it counts
  // against the limit. Cached files that no job has make way, the least recently used first.
  Result<FileDescriptor> reserve(std::uint32_t job_id, const Path &file, std::uint64_t size) const;

  // Adds `file` to the cache. A failure only costs a later job a copy.
  void cache(const std::string &key, const Path &file) const;
  // Makes `file` a link to the cached one, if there is one.
  bool link_cached(const std::string &key, const Path &file) const;
  void drop_cached(const std::string &key) const;

 private:
  Path cached(const std::string &key) const { return Path(settings_.cache) / key; }
  Result<FileDescriptor> lock() const;

  // The caller of these has the lock. The tally counts each new file and no removal, so the store
  // is no larger than it says, and is walked only when it may be full.
  Result<std::uint64_t> make_room(const Path &folder, std::uint64_t size) const;
  Path tally_file() const { return settings_.cache + ".tally"; }
  std::optional<std::uint64_t> read_tally() const;
  Status write_tally(std::uint64_t used) const;

  StoreSettings settings_;
};

}  // namespace sfpga
