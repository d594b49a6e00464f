// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/design.h"

#include <climits>
#include <set>

#include "model/json.h"
#include "util/document.h"
#include "util/text.h"

namespace sfpga {
namespace {

constexpr unsigned designs_version = 1;
constexpr std::size_t longest_encoding = 98304;  // Linux allows a variable 128 KiB.
constexpr std::size_t longest_name = 100;

bool is_plain_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '.' || letter == '_' || letter == '-';
}

bool is_absolute(const std::string &path) {
  return path.starts_with('/') && !path.ends_with('/') && path.size() < PATH_MAX &&
         !contains(path, '\0');
}

bool is_well_formed(const Design &design) {
  const auto is_hashed_file = [&design](const std::string &path, const std::string &sha256) {
    return is_absolute(path) && (sha256.empty() ? design.is_known_only_on_node()
                                                : !design.binds_at_start && is_digest(sha256));
  };
  const auto is_sound = [&](const Image &image) {
    if (!image.slot.empty() && !image.is_for_whole_board() && !image.region()) return false;
    return !design.is_users_own() ||
           (is_hashed_file(image.path, image.sha256) &&
            (image.overlay.empty() || is_hashed_file(image.overlay, image.overlay_sha256)));
  };
  if (!std::ranges::all_of(design.images, is_sound)) return false;
  if (!design.task.empty() && !parse_unsigned(design.task)) return false;
  if (std::ranges::any_of(design.tasks, [](const TaskRange &range) { return range[2] == 0; }))
    return false;
  if (!design.list.empty() && (!is_digest(design.list) || !design.is_users_own())) return false;
  if (!design.snapshots.empty() && !is_absolute(design.snapshots)) return false;
  if (design.is_users_own()) {
    return is_hashed_file(design.path, design.sha256) && design.version.empty();
  }
  return is_plain_name(design.catalog_name) && design.path.empty() && !design.binds_at_start &&
         (design.version.empty() ? design.sha256.empty()
                                 : is_plain_name(design.version) && is_digest(design.sha256));
}

void drop_empty_members(nlohmann::json &object) {
  for (auto member = object.begin(); member != object.end();) {
    if (member->is_object()) drop_empty_members(*member);
    const bool is_empty = member->empty() || *member == "" || *member == 0 || *member == false;
    member = is_empty ? object.erase(member) : std::next(member);
  }
}

// The macro defines to_json() for the type that it names. Ours wrap that, so it needs other types.
struct FullImage : Image {};
struct FullDesign : Design {};

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ImageFacts, format, extent, uuid, part, platform,
                                                idcode, shells, rom_timestamp, first_frame,
                                                for_emulation)
namespace {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FullImage, path, sha256, facts, model, shell, slot,
                                                overlay, overlay_sha256)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FullDesign, catalog_name, path, sha256, version,
                                                images, task, snapshots, binds_at_start,
                                                is_from_group, is_reusable, is_reuse_asked, list,
                                                tasks, pattern)
}  // namespace

void to_json(nlohmann::json &json, const Image &image) {
  json = FullImage{image};
  drop_empty_members(json);
}

void to_json(nlohmann::json &json, const Design &design) {
  json = FullDesign{design};
  drop_empty_members(json);
}

void from_json(const nlohmann::json &json, Image &image) { image = json.get<FullImage>(); }
void from_json(const nlohmann::json &json, Design &design) { design = json.get<FullDesign>(); }

void to_json(nlohmann::json &json, const ListedDesign &listed) {
  json = {{"path", listed.path}};
  if (listed.is_reusable) json["is_reusable"] = *listed.is_reusable;
}

void from_json(const nlohmann::json &json, ListedDesign &listed) {
  json.at("path").get_to(listed.path);
  if (json.contains("is_reusable")) listed.is_reusable = json.at("is_reusable").get<bool>();
}

std::string Design::name() const { return is_users_own() ? plain_base_name(path) : catalog_name; }

Images images_of(const Design &design) {
  if (!design.images.empty()) return design.images;
  Image only;
  only.path = design.path;
  only.sha256 = design.sha256;
  return {only};
}

Strings user_files(const Designs &designs) {
  Strings paths;
  std::set<std::string> seen;
  for (const Design &design : designs) {
    for (const Image &image : design.is_users_own() ? images_of(design) : Images{}) {
      for (const std::string &path : {image.path, image.overlay}) {
        if (!path.empty() && seen.insert(path).second) paths.push_back(path);
      }
    }
  }
  return paths;
}

std::map<std::string, std::string> user_digests(const Designs &designs) {
  std::map<std::string, std::string> digests;
  for (const Design &design : designs) {
    for (const Image &image : design.is_users_own() ? images_of(design) : Images{}) {
      digests.emplace(image.path, image.sha256);
      if (!image.overlay.empty()) digests.emplace(image.overlay, image.overlay_sha256);
    }
  }
  return digests;
}

std::string snapshot_of(const Designs &designs, const std::string &path) {
  for (const Design &design : designs) {
    const auto digests = user_digests({design});
    if (!design.snapshots.empty() && digests.contains(path))
      return snapshot_file(design.snapshots, digests.at(path));
  }
  return "";
}

std::vector<Designs> lists_by_task(const Designs &designs) {
  std::map<std::string, Designs> by_task;
  for (const Design &design : designs) by_task[design.task].push_back(design);
  std::vector<Designs> lists;
  lists.reserve(by_task.size());
  for (auto &entry : by_task) lists.push_back(std::move(entry.second));
  if (lists.empty()) lists.emplace_back();
  return lists;
}

Result<Designs> designs_of_task(const Designs &designs, const std::string &task) {
  const auto has_it = [number = parse_unsigned(task)](const TaskRange &range) {
    const auto [first, last, step] = range;
    return number && *number >= first && *number <= last && (*number - first) % step == 0;
  };
  Designs own = filtered(designs, [&](const Design &design) {
    return design.task.empty() || design.task == task || std::ranges::any_of(design.tasks, has_it);
  });
  for (Design &design : own) {
    if (!design.task.empty()) design.task = task;
    design.tasks.clear();
  }
  if (own.empty() && !designs.empty())
    return fail("the job has no design for its task {}", quote(task));
  return own;
}

bool is_digest(const std::string &text) { return text.size() == 64 && is_hex(text); }

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_name && !name.starts_with('.') &&
         std::ranges::all_of(name, is_plain_letter);
}

std::string plain_base_name(std::string_view path) {
  std::string name(path.substr(path.rfind('/') + 1));
  // The end is kept: it has the extension, by which vendor tools know a file.
  if (name.size() > longest_name) name.erase(0, name.size() - longest_name);
  std::ranges::replace_if(name, std::not_fn(is_plain_letter), '_');
  if (name.starts_with('.')) name.front() = '_';
  return name;
}

Status check_well_formed(const Designs &designs) {
  if (!std::ranges::all_of(designs, is_well_formed)) return fail("the list of designs is damaged");
  for (const Designs &list : lists_by_task(designs)) {
    if (user_files(list).size() > most_user_files)
      return fail("the designs have more than {} files together", most_user_files);
  }
  return {};
}

bool are_few_enough(const Designs &designs) {
  constexpr std::size_t shortest_design = 20;
  return designs.size() * shortest_design <= longest_encoding &&
         encode_document(designs_version, designs).size() <= longest_encoding;
}

Result<std::string> encode_designs(const Designs &designs) {
  std::string text = encode_document(designs_version, designs);
  const Strings paths = user_files(designs);
  const Strings read_back = user_files(TRY(decode_designs(text)));
  const auto altered = std::ranges::mismatch(paths, read_back).in1;
  if (altered != paths.end())
    return fail("the path {} is not valid UTF-8; rename it", quote(*altered));
  return text;
}

Result<Designs> decode_designs(std::string_view text) {
  if (text.size() > longest_encoding) {
    return fail("the list of designs takes more than {} bytes; name fewer files, or shorter paths",
                longest_encoding);
  }
  Designs designs = TRY(decode_document<Designs>("the list of designs", designs_version, text));
  TRY(check_well_formed(designs));
  return designs;
}

}  // namespace sfpga
