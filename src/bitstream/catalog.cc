// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/catalog.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "bitstream/bundle.h"
#include "bitstream/digest.h"
#include "core/design_json.h"
#include "core/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CatalogEntry, design, added, sequence, description)

namespace {

constexpr unsigned entry_version = 1;
constexpr std::string_view entry_file_name = "design.json";
// No design's name starts with a dot.
constexpr std::string_view draft_name = ".draft";
// In front of a version, beside the others: a file with the digest that it had.
const std::string removed_mark = ".removed-";

Strings plain_names_in(const Path &folder) {
  Strings names;
  for (const Path &path : list_folder(folder)) {
    if (is_plain_name(path.filename().native()) && is_folder(path))
      names.push_back(path.filename());
  }
  return names;
}

// Replaces `path` by the name of its copy in `folder`.
Status copy_into(const Path &folder, std::size_t index, std::string &path,
                 const std::string &sha256) {
  const std::string name = fmt::format("{}/{}", index, plain_base_name(path));
  TRY(make_directories((folder / name).parent_path(), 0755));
  const FileDescriptor source = TRY(open_regular_file(path));
  const FileDescriptor copy = TRY(create_readable_file(folder / name));
  if (TRY(within(quote(path), digest_bitstream(source.get(), copy.get()))) != sha256) {
    return fail("{} changed while it was being added", quote(path));
  }
  if (fsync(copy.get()) != 0) return fail_errno("cannot save {}", (folder / name).native());
  path = name;
  return {};
}

Status write_entry(const Path &folder, CatalogEntry entry) {
  TRY(make_directories(folder, 0755));
  std::size_t index = 0;
  for (Image &image : entry.design.images) {
    TRY(copy_into(folder, index++, image.path, image.sha256));
    if (!image.overlay.empty())
      TRY(copy_into(folder, index++, image.overlay, image.overlay_sha256));
  }
  return replace_file(folder / entry_file_name, encode_document(entry_version, entry), 0644,
                      Durability::on_disk);
}

}  // namespace

Strings Catalog::names() const {
  std::set<std::string> names;
  for (const auto &entry : listed_) names.insert(entry.first);
  for (const std::string &name : plain_names_in(dir_)) {
    if (!plain_names_in(dir_ / name).empty()) names.insert(name);
  }
  return {names.begin(), names.end()};
}

Result<std::vector<CatalogEntry>> Catalog::versions(const std::string &name) const {
  std::vector<CatalogEntry> entries;
  if (listed_.contains(name)) {
    entries.emplace_back().design.catalog_name = name;
    return entries;
  }
  for (const std::string &version : plain_names_in(dir_ / name)) {
    entries.push_back(TRY(read_entry(name, version)));
  }
  std::ranges::sort(entries, {}, &CatalogEntry::sequence);
  return entries;
}

Result<Design> Catalog::find(const std::string &name, const std::string &version) const {
  if (!version.empty()) {
    if (!is_folder(dir_ / name / version)) return lacks(name, version);
    return TRY(read_entry(name, version)).design;
  }
  const auto entries = TRY(versions(name));
  if (entries.empty()) return lacks(name, version);
  Design design = entries.back().design;
  if (listed_.contains(name)) {
    design.images =
        TRY(within("catalogue design " + name, read_images(listed_.at(name), Hashing::no)));
  }
  return design;
}

Result<CatalogEntry> Catalog::add(const std::string &name, std::string version, const Path &source,
                                  const std::string &description) const {
  CatalogEntry entry{{}, time(nullptr), 1, description};
  entry.design.images = TRY(read_images(source, Hashing::yes));
  const FileDescriptor lock = TRY(lock_for_change(name));
  std::uint64_t highest = 0;
  for (const CatalogEntry &other : TRY(versions(name))) {
    if (other.design.version == version) {
      return fail("the catalogue has {} already, and a version never changes; choose another",
                  other.design.label());
    }
    highest = std::max(highest, parse_unsigned(other.design.version).value_or(0));
    entry.sequence = other.sequence + 1;
  }
  for (const Path &mark : expand_glob(dir_ / name, removed_mark + "*")) {
    highest = std::max(
        highest, parse_unsigned(mark.filename().native().substr(removed_mark.size())).value_or(0));
  }
  if (version.empty()) version = std::to_string(highest + 1);
  entry.design.catalog_name = name;
  entry.design.version = version;
  entry.design.sha256 = TRY(digest_of_design(entry.design.images));
  const std::string once = read_file(dir_ / name / (removed_mark + version)).value_or("");
  if (!once.empty() && once != entry.design.sha256) {
    return fail("{} was once another design, and a version never changes; choose another",
                entry.design.label());
  }

  const Path draft = dir_ / draft_name;
  Status added =
      write_entry(draft, entry).and_then([&] { return make_directories(dir_ / name, 0755); });
  if (added && rename(draft.c_str(), (dir_ / name / version).c_str()) != 0) {
    added = fail_errno("cannot create {}", (dir_ / name / version).native());
  }
  TRY(remove_tree(draft));
  TRY(added);
  return read_entry(name, version);
}

Status Catalog::remove(const std::string &name, const std::string &version) const {
  const FileDescriptor lock = TRY(lock_for_change(name));
  const Strings present = plain_names_in(dir_ / name);
  if (version.empty() && present.size() > 1) {
    return fail("{} has the versions {}; name one, as in {}@{}", name, join(present, ", "), name,
                present.front());
  }
  if (present.empty() || (!version.empty() && !contains(present, version))) {
    return lacks(name, version);
  }
  const Path folder = dir_ / name / (version.empty() ? present.front() : version);
  const auto entry = read_entry(name, folder.filename());  // A damaged one can be removed too.
  TRY(replace_file(dir_ / name / (removed_mark + folder.filename().native()),
                   entry ? entry->design.sha256 : "", 0644, Durability::on_disk));
  if (rename(folder.c_str(), (dir_ / draft_name).c_str()) != 0) {
    return fail_errno("cannot remove {}", folder.native());
  }
  return remove_tree(dir_ / draft_name);
}

Result<CatalogEntry> Catalog::read_entry(const std::string &name,
                                         const std::string &version) const {
  const Path folder = dir_ / name / version;
  const Path file = folder / entry_file_name;
  // The images are checked against the digests in this file, so it alone must be root's.
  TRY(check_trusted(file));
  auto entry = TRY(
      decode_document<CatalogEntry>(file.native(), entry_version, TRY(read_regular_file(file))));
  Design &design = entry.design;
  if (design.catalog_name != name || design.version != version || design.images.empty() ||
      !check_well_formed({design})) {
    return fail("{} is damaged, or belongs to another design", file.native());
  }
  for (Image &image : design.images) {
    image.path = folder / image.path;
    if (!image.overlay.empty()) image.overlay = folder / image.overlay;
  }
  return entry;
}

Result<FileDescriptor> Catalog::lock_for_change(const std::string &name) const {
  if (listed_.contains(name)) return fail("{} is listed in fpga.yaml; change it there", name);
  TRY(make_directories(dir_, 0755));
  FileDescriptor lock = TRY(open_file(dir_ / ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  if (flock(lock.get(), LOCK_EX) != 0) return fail_errno("cannot lock {}", dir_.native());
  TRY(remove_tree(dir_ / draft_name));  // Of a change that was interrupted.
  return lock;
}

Failure Catalog::lacks(const std::string &name, const std::string &version) const {
  const Strings present = plain_names_in(dir_ / name);
  return fail("the catalogue has no design {}{}", quote(Design::versioned_name(name, version)),
              present.empty() ? "" : "; its versions are " + join(present, ", "));
}

Result<std::pair<std::string, std::string>> parse_catalog_name(const std::string &text) {
  const Strings parts = split(text, "@");
  if (parts.empty() || parts.size() > 2 || !std::ranges::all_of(parts, is_plain_name)) {
    return fail("{} is not NAME or NAME@VERSION, each of letters, digits, '.', '_' and '-'",
                quote(text));
  }
  return std::pair(parts[0], parts.size() == 2 ? parts[1] : "");
}

}  // namespace sfpga
