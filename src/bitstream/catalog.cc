// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/catalog.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "bitstream/bundle.h"
#include "bitstream/digest.h"
#include "model/json.h"
#include "util/document.h"
#include "util/nearest.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CatalogEntry, design, added, sequence, description)

namespace {

constexpr unsigned entry_version = 1;
constexpr std::string_view entry_file_name = "design.json";
// No design's name starts with a dot.
constexpr std::string_view draft_name = ".draft";
// A removed version leaves a file with this prefix, which has the digest that the version had.
const std::string removed_mark = ".removed-";

Strings plain_names_in(const Path &folder) {
  Strings names;
  for (const Path &path : list_folder(folder)) {
    if (is_plain_name(path.filename().native()) && is_folder(path))
      names.push_back(path.filename());
  }
  return names;
}

// Tells whether the image is as write_entry() leaves it. A group could write anything there.
bool is_inside_entry(const Image &image) {
  const auto is_inside = [](const std::string &path) {
    const Strings names = split(path, "/");
    return !names.empty() && std::ranges::all_of(names, is_plain_name);
  };
  return is_inside(image.path) && is_digest(image.sha256) && is_plain_name(image.facts.format) &&
         (image.overlay.empty() || (is_inside(image.overlay) && is_digest(image.overlay_sha256)));
}

bool has_control_character(const std::string &text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < 0x20; });
}

// Replaces `path` by the name of its copy in `folder`.
Status copy_into(const Path &folder, mode_t mode, std::size_t index, std::string &path,
                 const std::string &sha256) {
  const std::string name = fmt::format("{}/{}", index, plain_base_name(path));
  TRY(make_directories((folder / name).parent_path(), mode));
  const FileDescriptor source = TRY(open_regular_file(path));
  const FileDescriptor copy = TRY(create_readable_file(folder / name));
  if (TRY(within(quote(path), digest_bitstream(source.get(), copy.get()))) != sha256) {
    return fail("{} changed while it was being added", quote(path));
  }
  if (fsync(copy.get()) != 0) return fail_errno("cannot save {}", (folder / name).native());
  path = name;
  return {};
}

Status write_entry(const Path &folder, mode_t mode, CatalogEntry entry) {
  TRY(make_directories(folder, mode));
  std::size_t index = 0;
  for (Image &image : entry.design.images) {
    TRY(copy_into(folder, mode, index++, image.path, image.sha256));
    if (!image.overlay.empty())
      TRY(copy_into(folder, mode, index++, image.overlay, image.overlay_sha256));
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
  for (const GroupPart &part : group_parts(dir_)) {
    for (const std::string &name : plain_names_in(part.dir)) {
      if (name.starts_with(part.name + ".") && !plain_names_in(part.dir / name).empty())
        names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

Result<std::vector<CatalogEntry>> Catalog::versions(const std::string &name) const {
  const Path dir = location_of(name).dir;
  std::vector<CatalogEntry> entries;
  if (listed_.contains(name)) {
    Design &design = entries.emplace_back().design;
    design.catalog_name = name;
    design.is_reusable = listed_.at(name).is_reusable.value_or(false);
    return entries;
  }
  for (const std::string &version : plain_names_in(dir / name)) {
    entries.push_back(TRY(read_entry(name, version)));
  }
  std::ranges::sort(entries, {}, &CatalogEntry::sequence);
  return entries;
}

Result<Design> Catalog::find(const std::string &name, const std::string &version) const {
  const Path dir = location_of(name).dir;
  if (!version.empty()) {
    if (!is_folder(dir / name / version)) return lacks(name, version);
    return TRY(read_entry(name, version)).design;
  }
  const auto entries = TRY(versions(name));
  if (entries.empty()) return lacks(name, version);
  Design design = entries.back().design;
  if (listed_.contains(name)) {
    const ListedDesign &listed = listed_.at(name);
    const std::string context = "catalogue design " + name;
    design.images = TRY(within(context, read_images(listed.path, Hashing::no, site_formats_)));
    if (!listed.is_reusable) design.is_reusable = TRY(within(context, says_reusable(listed.path)));
  }
  return design;
}

Result<CatalogEntry> Catalog::add(const std::string &name, std::string version, const Path &source,
                                  const std::string &description, bool is_reusable) const {
  const Location location = location_of(name);
  const Path &dir = location.dir;
  if (has_control_character(description)) return fail("the description must be one line of text");
  CatalogEntry entry{{}, time(nullptr), 1, description};
  entry.design.images = TRY(read_images(source, Hashing::yes, site_formats_));
  entry.design.is_reusable = is_reusable || TRY(says_reusable(source));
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
  for (const Path &mark : expand_glob(dir / name, removed_mark + "*")) {
    highest = std::max(
        highest, parse_unsigned(mark.filename().native().substr(removed_mark.size())).value_or(0));
  }
  if (version.empty()) version = std::to_string(highest + 1);
  entry.design.catalog_name = name;
  entry.design.version = version;
  entry.design.sha256 = TRY(digest_of_design(entry.design.images));
  const std::string once = read_file(dir / name / (removed_mark + version)).value_or("");
  if (!once.empty() && once != entry.design.sha256) {
    return fail("{} was once another design, and a version never changes; choose another",
                entry.design.label());
  }

  const Path draft = dir / draft_name;
  const mode_t mode = location.mode();
  Status added =
      write_entry(draft, mode, entry).and_then([&] { return make_directories(dir / name, mode); });
  if (added && rename(draft.c_str(), (dir / name / version).c_str()) != 0) {
    added = fail_errno("cannot create {}", (dir / name / version).native());
  }
  TRY(remove_tree(draft));
  TRY(added);
  return read_entry(name, version);
}

Status Catalog::remove(const std::string &name, const std::string &version) const {
  const Path dir = location_of(name).dir;
  const FileDescriptor lock = TRY(lock_for_change(name));
  const Strings present = plain_names_in(dir / name);
  if (version.empty() && present.size() > 1) {
    return fail("{} has the versions {}; name one, as in {}@{}", name, join(present, ", "), name,
                present.front());
  }
  if (present.empty() || (!version.empty() && !contains(present, version))) {
    return lacks(name, version);
  }
  const Path folder = dir / name / (version.empty() ? present.front() : version);
  const auto entry = read_entry(name, folder.filename());  // A damaged entry can be removed too.
  TRY(replace_file(dir / name / (removed_mark + folder.filename().native()),
                   entry ? entry->design.sha256 : "", 0644, Durability::on_disk));
  if (rename(folder.c_str(), (dir / draft_name).c_str()) != 0) {
    return fail_errno("cannot remove {}", folder.native());
  }
  return remove_tree(dir / draft_name);
}

std::optional<GroupPart> Catalog::part_of(const std::string &name) const {
  if (listed_.contains(name) || !plain_names_in(dir_ / name).empty()) return std::nullopt;
  return part_of_design(dir_, name);
}

Result<FileDescriptor> Catalog::open(const std::string &name, const Path &file) const {
  return location_of(name).open(file);
}

Catalog::Location Catalog::location_of(const std::string &name) const {
  const auto part = part_of(name);
  return {part ? part->dir : dir_, part};
}

Result<CatalogEntry> Catalog::read_entry(const std::string &name,
                                         const std::string &version) const {
  const Location location = location_of(name);
  const Path folder = location.dir / name / version;
  const Path file = folder / entry_file_name;
  // The images are checked against the digests in this file, so only this file must be trusted.
  if (!location.part) TRY(check_trusted(file));
  const std::string text = TRY(read_all(TRY(location.open(file)).get(), quote(file.native())));
  auto entry = TRY(decode_document<CatalogEntry>(file.native(), entry_version, text));
  Design &design = entry.design;
  design.is_from_group = location.part.has_value();
  if (design.catalog_name != name || design.version != version || design.images.empty() ||
      !check_well_formed({design}) || !std::ranges::all_of(design.images, is_inside_entry) ||
      has_control_character(entry.description)) {
    return fail("{} is damaged, or belongs to another design", file.native());
  }
  for (Image &image : design.images) {
    image.path = folder / image.path;
    if (!image.overlay.empty()) image.overlay = folder / image.overlay;
  }
  return entry;
}

Result<FileDescriptor> Catalog::lock_for_change(const std::string &name) const {
  const Location location = location_of(name);
  const auto &[dir, part] = location;
  if (listed_.contains(name)) return fail("{} is listed in fpga.yaml; change it there", name);
  if (part && (geteuid() == 0 || access(dir.c_str(), W_OK) != 0))
    return fail("{} belongs to the group {}, and only its members can change it", name,
                part->group_name());
  TRY(make_directories(dir, location.mode()));
  FileDescriptor lock = TRY(open_file(dir / ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  if (part) fchmod(lock.get(), 0660);  // The member who made the lock may have a strict umask.
  if (flock(lock.get(), LOCK_EX) != 0) return fail_errno("cannot lock {}", dir.native());
  TRY(remove_tree(dir / draft_name));  // An interrupted change may have left a draft.
  return lock;
}

Failure Catalog::lacks(const std::string &name, const std::string &version) const {
  const Path dir = location_of(name).dir;
  const Strings present = plain_names_in(dir / name);
  const std::string hint = listed_.contains(name)
                               ? fmt::format("; {} has no versions, so name it without one", name)
                           : present.empty() ? did_you_mean(name, names())
                                             : "; its versions are " + join(present, ", ");
  return fail("the catalogue has no design {}{}", quote(Design::versioned_name(name, version)),
              hint);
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
