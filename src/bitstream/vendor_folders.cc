// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the folders of Coyote and dfx-mgr as bundles. Each reader finds no images in another kind.
#include "bitstream/bundle.h"

namespace sfpga {
namespace {

// Gives the number in a name such as vfpga_c0_3 or AES128_slot3.
std::optional<std::string> region_after(std::string_view mark, const std::string &name) {
  const std::size_t at = name.rfind(mark);
  const auto number =
      at == std::string::npos ? std::nullopt : parse_unsigned(name.substr(at + mark.size()));
  if (!number || *number >= most_regions) return std::nullopt;
  return std::to_string(*number);
}

Image image_at(const Path &path, std::string slot, std::string shell = "") {
  Image image;
  image.path = path;
  image.slot = std::move(slot);
  image.shell = std::move(shell);
  return image;
}

// The build's SHELL_PROBE is what the driver shows as the shell's id.
std::string coyote_shell_id(const Path &build) {
  constexpr std::string_view start = "set(SHELL_PROBE ";
  for (const std::string &line :
       split(read_regular_file(build / "export.cmake").value_or(""), "\n")) {
    if (!line.starts_with(start)) continue;
    const auto id = parse_unsigned(line.substr(start.size(), line.find(')') - start.size()));
    if (id && *id <= UINT32_MAX) return fmt::format("{:08x}", *id);
  }
  return "";
}

Result<std::optional<Path>> only_file(const Path &folder, const Strings &extensions) {
  for (const std::string &extension : extensions) {
    std::vector<Path> files = list_folder(folder);
    std::erase_if(files, [&](const Path &file) { return file.extension() != extension; });
    if (files.size() == 1) return files.front();
    if (files.size() > 1) {
      return fail("{} has several {} files, and dfx-mgr takes one", folder.filename().native(),
                  extension);
    }
  }
  return std::nullopt;
}

// Adds the folder's bitstream with its overlay, if it has one.
Status add_dfx_image(const Path &folder, const std::string &slot, const std::string &shell,
                     Images &images) {
  const auto file = TRY(only_file(folder, {".pdi", ".bin", ".bit"}));
  if (!file) return {};
  images.push_back(image_at(*file, slot, shell));
  images.back().overlay = TRY(only_file(folder, {".dtbo"})).value_or("");
  return {};
}

// On Versal a base needs no shell.json.
bool is_dfx_base(const Path &folder) {
  return path_exists(folder / "shell.json") || only_file(folder, {".pdi"}).value_or(std::nullopt);
}

}  // namespace

Result<Images> list_coyote_build(const Path &folder) {
  const bool is_config = folder.filename().native().starts_with("config_");
  const Path bitstreams = is_config                          ? folder.parent_path()
                          : is_folder(folder / "bitstreams") ? folder / "bitstreams"
                                                             : folder;
  const std::string shell = coyote_shell_id(bitstreams.parent_path());
  Images images;
  for (const Path &file : list_folder(is_config ? folder : bitstreams / "config_0")) {
    const auto region = region_after("_", file.stem());
    if (region && file.extension() == ".bin" && file.stem().native().starts_with("vfpga_c")) {
      images.push_back(image_at(file, *region, shell));
    }
  }
  if (path_exists(bitstreams / "shell_top.bin") && (!is_config || !images.empty())) {
    images.insert(images.begin(), image_at(bitstreams / "shell_top.bin", shell_slot));
  }
  return images;
}

Result<Images> list_dfx_package(const Path &folder) {
  const bool is_slot = region_after("_slot", folder.filename()).has_value();
  const Path base = is_slot ? folder.parent_path().parent_path() : folder.parent_path();
  const std::string shell = is_dfx_base(base) ? base.filename() : "";
  Images images;
  for (const Path &slot : is_slot ? std::vector{folder} : list_folder(folder)) {
    const auto region = region_after("_slot", slot.filename());
    if (region) TRY(add_dfx_image(slot, *region, shell, images));
  }
  if (images.empty()) {
    if (is_dfx_base(folder)) TRY(add_dfx_image(folder, board_slot, "", images));
  } else if (!shell.empty()) {
    TRY(add_dfx_image(base, shell_slot, "", images));
  }
  return images;
}

}  // namespace sfpga
