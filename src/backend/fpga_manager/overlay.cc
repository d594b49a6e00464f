// SPDX-License-Identifier: GPL-2.0-or-later
// Device-tree overlays, applied through configfs.
#include "backend/fpga_manager/fpga_manager.h"

#include <sys/stat.h>
#include <unistd.h>

#include "backend/sysfs.h"
#include "bitstream/formats/formats.h"

extern "C" {
#include <libfdt.h>
}

namespace sfpga {
namespace {

Path overlays_dir(const HostDirs &host) {
  return Path(host.sysfs) / "kernel/config/device-tree/overlays";
}

std::string other_overlays(const HostDirs &host) {
  Strings names;
  for (const Path &folder : list_folder(overlays_dir(host))) {
    if (!folder.filename().native().starts_with("slurm-fpga")) names.push_back(folder.filename());
  }
  return names.empty() ? "" : "; these others may be in its way: " + join(names, ", ");
}

}  // namespace

Result<Overlay> read_overlay(const Path &file, const std::string &firmware_name) {
  Overlay overlay{TRY(read_regular_file(file))};
  std::string &blob = overlay.blob;
  if (!is_sound_device_tree(blob)) return fail("its overlay is not a compiled device tree (.dtbo)");
  constexpr std::size_t room_to_grow = 4096;
  blob.resize(blob.size() + room_to_grow);
  int problem = fdt_open_into(blob.data(), blob.data(), static_cast<int>(blob.size()));
  for (int node = 0; problem == 0 && node >= 0; node = fdt_next_node(blob.data(), node, nullptr)) {
    const auto has = [&](const char *property) {
      return fdt_getprop(blob.data(), node, property, nullptr) != nullptr;
    };
    // A processor's firmware is named in the same way, but not on the node that is the target.
    const bool is_target = fdt_get_name(blob.data(), node, nullptr) == std::string("__overlay__");
    if (!is_target || !has("firmware-name") || has("external-fpga-config")) continue;
    if (overlay.loads_image) return fail("its overlay names more than one image");
    overlay.loads_image = true;
    problem = fdt_setprop(blob.data(), node, "firmware-name", firmware_name.c_str(),
                          static_cast<int>(firmware_name.size() + 1));
  }
  if (problem == 0) problem = fdt_pack(blob.data());
  if (problem != 0) return fail("its overlay is damaged: {}", fdt_strerror(problem));
  blob.resize(fdt_totalsize(blob.data()));
  return overlay;
}

Status apply_overlay(const HostDirs &host, const std::string &name,
                     const std::string &firmware_name) {
  const Path folder = overlays_dir(host) / name;
  if (mkdir(folder.c_str(), 0755) != 0) {
    return fail_errno("overlays need configfs and AMD's kernel: cannot create {}", folder.native());
  }
  const Status written = sysfs::write(folder / "path", firmware_name);
  // The write can succeed although the overlay failed.
  if (written && sysfs::find(folder / "path") > "" && sysfs::find(folder / "status") == "applied") {
    return {};
  }
  TRY(remove_overlay(host, name));
  return fail("the kernel did not apply its overlay{}{}",
              written ? "" : ": " + written.error().message, other_overlays(host));
}

Status remove_overlay(const HostDirs &host, const std::string &name) {
  if (rmdir((overlays_dir(host) / name).c_str()) == 0 || errno == ENOENT) return {};
  return fail_errno("cannot remove the overlay {}", name);
}

}  // namespace sfpga
