// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/bundle.h"

#include "bitstream/digest.h"
#include "bitstream/identify.h"
#include "model/design.h"
#include "util/nearest.h"
#include "util/yaml.h"

namespace sfpga {
namespace {

constexpr unsigned bundle_version = 1;

struct BundleFile {
  Images images;
  bool is_reusable = false;
};

Result<std::string> read_slot(const YamlNode &node) {
  std::string text = TRY(node.text());
  if (text == board_slot || text == shell_slot) return text;
  const auto number = parse_unsigned(text);
  if (number && *number < most_regions) return std::to_string(*number);
  return node.mistake(fmt::format("expected board, shell or a number below {}, not {}{}",
                                  most_regions, quote(text),
                                  did_you_mean(text, {board_slot, shell_slot})));
}

Result<Image> read_bundle_entry(const YamlNode &node, const Path &folder) {
  const YamlMap map = TRY(node.map({"file", "model", "shell", "region", "overlay"}));
  Image image;
  image.path = folder / TRY(map.require("file").and_then(&YamlNode::text));
  if (auto value = map.find("model")) image.model = TRY(value->text());
  if (auto value = map.find("shell")) image.shell = TRY(read_shell_name(*value));
  if (auto value = map.find("region")) image.slot = TRY(read_slot(*value));
  if (auto value = map.find("overlay")) image.overlay = folder / TRY(value->text());
  return image;
}

Result<BundleFile> read_bundle_file(const Path &file) {
  const std::string text = TRY(read_all(TRY(open_design_file(file)).get(), quote(file.native())));
  const YamlNode root = TRY(YamlNode::parse(file, text));
  TRY(root.check_version(bundle_version));
  const YamlMap map = TRY(root.map({"version", "images", "reusable"}));
  TRY(map.require("version"));
  const YamlNode list = TRY(map.require("images"));
  Images images;
  for (const YamlNode &item : TRY(list.list())) {
    const Image image = TRY(read_bundle_entry(item, file.parent_path()));
    const auto has_same_place = [&image](const Image &other) {
      return !image.slot.empty() && std::tie(other.model, other.shell, other.slot) ==
                                        std::tie(image.model, image.shell, image.slot);
    };
    if (std::ranges::any_of(images, has_same_place)) {
      return item.mistake("an earlier image has the same model, shell and region");
    }
    images.push_back(image);
    if (images.size() > most_user_files) {
      return list.mistake(fmt::format("a bundle has at most {} images", most_user_files));
    }
  }
  if (images.empty()) return list.mistake("list at least one image");
  const auto reusable = map.find("reusable");
  const bool is_reusable = reusable && TRY(reusable->boolean());
  return BundleFile{images, is_reusable};
}

// Gives nothing for a single image or a vendor's folder.
std::optional<Path> bundle_file_of(const Path &path) {
  if (!is_bundle(path)) return std::nullopt;
  if (!is_folder(path)) return path;
  return path_exists(path / bundle_file_name) ? std::optional(path / bundle_file_name)
                                              : std::nullopt;
}

Status examine(Image &image, Hashing hashing, const Strings &site_formats) {
  const FileDescriptor file = TRY(open_design_file(image.path));
  if (hashing == Hashing::no) {
    image.facts =
        TRY(within(quote(image.path), identify(file.get(), image.path, site_formats))).facts;
    return {};
  }
  const Inspection found =
      TRY(within(quote(image.path), inspect(file.get(), image.path, site_formats)));
  image.facts = found.identity.facts;
  image.sha256 = found.sha256;
  return hash_overlay(image);
}

}  // namespace

Result<FileDescriptor> open_design_file(const Path &path) {
  Result<FileDescriptor> file = open_regular_file(path);
  if (!file) file.error().message += did_you_mean(nearest_path(path).native());
  return file;
}

Status hash_overlay(Image &image) {
  if (image.overlay.empty()) return {};
  const FileDescriptor overlay = TRY(open_design_file(image.overlay));
  image.overlay_sha256 = TRY(within(quote(image.overlay), digest_bitstream(overlay.get())));
  return {};
}

bool is_bundle(const Path &path) {
  return is_folder(path) || contains(Strings{".yaml", ".yml"}, to_lower(path.extension().native()));
}

Result<Images> list_images(const Path &path) {
  if (!is_bundle(path)) {
    Image only;
    only.path = path;
    return Images{only};
  }
  if (const auto file = bundle_file_of(path)) return TRY(read_bundle_file(*file)).images;
  TRY(within(quote(path.native()), check_listable(path)));
  for (const auto list : {list_coyote_build, list_dfx_package}) {
    Images images = TRY(within(quote(path.native()), list(path)));
    if (!images.empty()) return images;
  }
  return fail("{} is a folder with no {}, and neither a Coyote build nor a dfx-mgr package{}",
              quote(path.native()), bundle_file_name,
              did_you_mean(nearest_path(path / bundle_file_name).native()));
}

Result<bool> says_reusable(const Path &path) {
  const auto file = bundle_file_of(path);
  return file && TRY(read_bundle_file(*file)).is_reusable;
}

Result<Images> read_images(const Path &path, Hashing hashing, const Strings &site_formats) {
  Images images = TRY(list_images(path));
  for (Image &image : images) TRY(examine(image, hashing, site_formats));
  return images;
}

Result<std::string> digest_of_design(const Images &images) {
  const Image &first = images.at(0);
  if (images.size() == 1 && (first.model + first.shell + first.slot + first.overlay).empty()) {
    return first.sha256;
  }
  std::string lines;
  for (const Image &image : images) {
    lines += join({image.sha256, image.overlay_sha256, image.slot, image.shell, image.model}, "\t");
    lines += '\n';
  }
  return digest_text(lines);
}

}  // namespace sfpga
