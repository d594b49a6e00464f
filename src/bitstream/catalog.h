// SPDX-License-Identifier: GPL-2.0-or-later
// The designs that are approved: those in the catalogue's folder, in a group's part of it, and in
// fpga.yaml.
//
// The folder has NAME/VERSION/, with the files and a design.json. A version never changes, and
// comes and goes by one rename, so readers take no lock.
#pragma once

#include "bitstream/group_parts.h"
#include "config/config.h"
#include "model/design.h"

namespace sfpga {

struct CatalogEntry {
  Design design;  // Its images have absolute paths.
  std::int64_t added = 0;
  std::uint64_t sequence = 0;  // The newest version of a name has the highest.
  std::string description;
};

class Catalog {
 public:
  Catalog(Path dir, ListedDesigns listed, Strings site_formats)
      : dir_(std::move(dir)), listed_(std::move(listed)), site_formats_(std::move(site_formats)) {}
  explicit Catalog(const Config &config)
      : Catalog(config.catalog_dir, config.catalog, config.site_formats) {}

  Strings names() const;
  // Gives the oldest first. An entry of fpga.yaml has no version, and no images here.
  Result<std::vector<CatalogEntry>> versions(const std::string &name) const;
  // An empty `version` means the newest. For an entry of fpga.yaml this reads the design's files.
  Result<Design> find(const std::string &name, const std::string &version) const;

  // Copies the design at `source`. An empty `version` is the next number. A bundle that says
  // it is reusable needs no `is_reusable`.
  Result<CatalogEntry> add(const std::string &name, std::string version, const Path &source,
                           const std::string &description, bool is_reusable) const;
  Status remove(const std::string &name, const std::string &version) const;

  // Gives nothing for a name that belongs to root.
  std::optional<GroupPart> part_of(const std::string &name) const;

  // Opens a file that find() has named.
  Result<FileDescriptor> open(const std::string &name, const Path &file) const;

 private:
  // The folder that has a name's folder in it, and the group's part if that is one.
  struct Location {
    Path dir;
    std::optional<GroupPart> part;

    mode_t mode() const { return part ? GroupPart::folder_mode : 0755; }
    Result<FileDescriptor> open(const Path &file) const {
      return part ? part->open(file) : open_regular_file(file);
    }
  };

  Location location_of(const std::string &name) const;
  Result<CatalogEntry> read_entry(const std::string &name, const std::string &version) const;
  Result<FileDescriptor> lock_for_change(const std::string &name) const;
  Failure lacks(const std::string &name, const std::string &version) const;

  Path dir_;
  ListedDesigns listed_;
  Strings site_formats_;
};

// Splits NAME or NAME@VERSION into a name and a version, which may be empty.
Result<std::pair<std::string, std::string>> parse_catalog_name(const std::string &text);

}  // namespace sfpga
