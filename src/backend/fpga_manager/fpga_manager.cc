// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/fpga_manager/fpga_manager.h"

#include <fnmatch.h>

#include "backend/discovery.h"
#include "backend/sysfs.h"

namespace sfpga {
namespace {

// This is inside the kernel's firmware folder, since the kernel loads from nowhere else.
const std::string staging_folder = "slurm-fpga";

Path device_tree(const HostDirs &host) { return Path(host.sysfs) / "firmware/devicetree/base"; }

struct Manager {
  Path dir;
  std::string name;
  std::string address;
};

std::vector<Manager> find_managers(const HostDirs &host) {
  std::vector<Manager> managers;
  for (const Path &dir : list_folder(Path(host.sysfs) / "class/fpga_manager")) {
    constexpr std::string_view root = "devicetree/base";
    std::error_code none;
    const Path link = path_exists(dir / "of_node") ? dir / "of_node" : dir / "device/of_node";
    const std::string node = std::filesystem::canonical(link, none);
    const std::size_t at = node.rfind(root);
    // The managers of DFL and XRT cards are in no device tree.
    if (at == std::string::npos) continue;
    managers.push_back(
        {dir, sysfs::find(dir / "name").value_or(""), node.substr(at + root.size())});
  }
  return managers;
}

std::string manager_status(const Manager &manager) {
  const std::string status = sysfs::find(manager.dir / "status").value_or("");
  return quote(sysfs::find(manager.dir / "state").value_or("")) +
         (status.empty() ? "" : ": " + join(split(status, "\n"), ", "));
}

// A design's devices may come only with its overlay, so one that is absent is left out.
Result<DeviceNodes> present_devices(const HostDirs &host, const Strings &entries) {
  constexpr std::string_view by_name = "uio:";
  DeviceNodes nodes;
  for (const std::string &entry : entries) {
    if (!entry.starts_with(by_name)) {
      if (path_exists(entry)) nodes.push_back(TRY(existing_device_node(entry)));
      continue;
    }
    for (const Path &uio : list_folder(Path(host.sysfs) / "class/uio")) {
      const std::string name = sysfs::find(uio / "name").value_or("");
      if (fnmatch(entry.substr(by_name.size()).c_str(), name.c_str(), 0) != 0) continue;
      nodes.push_back(TRY(sysfs::device_node(uio, host.dev, uio.filename())));
    }
  }
  return nodes;
}

class FpgaManager : public Backend {
 public:
  using Backend::Backend;

  DeviceNodes devices_unprobed(const Strings & /*former*/) const override {
    Strings entries = settings_.devices;
    for (const Strings &of_region : settings_.region_devices) append(entries, of_region);
    return present_devices(model().host, entries).value_or(DeviceNodes{});
  }

  Result<BoardState> probe() override {
    const Manager found = TRY(manager());
    const HostDirs &host = model().host;
    BoardState state;
    BoardDevices &devices = state.devices = unprobed(board());
    devices.whole = TRY(present_devices(host, settings_.devices));
    for (std::size_t region = 0; region < settings_.region_devices.size(); ++region) {
      devices.regions.at(region) = TRY(present_devices(host, settings_.region_devices[region]));
    }
    if (const Path misc = Path(host.sysfs) / "class/misc" / found.dir.filename(); is_folder(misc)) {
      devices.management = {TRY(sysfs::device_node(misc, host.dev, misc.filename()))};
    }
    if (!found.name.starts_with("Xilinx ")) {
      devices.error = "its manager is " + quote(found.name) + ", and only AMD's are supported";
    } else if (!path_exists(found.dir / "firmware")) {
      devices.error = "this kernel cannot load it from user space; that needs AMD's kernel";
    }
    // The state is that of the last load into any part, so it is a fault only without regions.
    if (sysfs::find(found.dir / "state").value_or("").ends_with(" error") &&
        devices.regions.empty()) {
      state.faults.push_back({whole_board, "its manager is in the state " + manager_status(found)});
    }
    return state;
  }

  Status check(Part /*part*/, const OpenImage &image) override {
    const Manager found = TRY(manager());
    const std::string &format = image.identity.facts.format;
    if ((found.name.find("Versal") != std::string::npos) != (format == image_format::pdi)) {
      return fail("it is of the format {}, which the {} does not take", quote(format), found.name);
    }
    if (!image.image.overlay.empty()) TRY(read_overlay(image.image.overlay, "image"));
    return {};
  }

  Status load(Part part, const OpenImage &image) override {
    const Manager found = TRY(manager());
    TRY(blank(part));
    const Path folder = Path(settings_.firmware_dir) / staging_folder / board().name;
    TRY(remove_tree(folder));
    TRY(make_directories(folder, 0700));
    const Status loaded = stage_and_load(found, part, image, Path(staging_folder) / board().name);
    TRY(remove_tree(folder));
    if (loaded && sysfs::find(found.dir / "state") == "operating") return {};
    return fail("{}the manager is in the state {}", error_of(loaded) + "; ", manager_status(found));
  }

  // This takes away the design's devices. The fabric keeps its configuration.
  Status blank(Part part) override {
    // A board's owner may have had a shell with more regions than the model has.
    std::vector<Part> parts = covered_parts(part, most_regions);
    std::ranges::reverse(parts);
    for (const Part covered : parts) TRY(remove_overlay(model().host, overlay_name(covered)));
    return {};
  }

 private:
  std::string overlay_name(Part part) const { return "slurm-fpga-" + unit_name(board(), part); }

  Result<Manager> manager() const {
    for (const Manager &found : find_managers(model().host)) {
      if (found.address == board().address) return found;
    }
    return fail("no FPGA manager has that place in the device tree");
  }

  Status stage_and_load(const Manager &found, Part part, const OpenImage &image,
                        const Path &folder) const {
    const ImageFacts &facts = image.identity.facts;
    const bool is_pdi = facts.format == image_format::pdi;
    const std::string name = folder / (is_pdi ? "image.pdi" : "image.bin");
    const Path firmware_dir = settings_.firmware_dir;
    const FileDescriptor staged = TRY(create_readable_file(firmware_dir / name));
    TRY(read_payload(image, is_pdi ? WordOrder::as_in_file : WordOrder::swapped,
                     [&staged](std::string_view block) { return write_all(staged.get(), block); }));

    const bool has_overlay = !image.image.overlay.empty();
    const Overlay overlay = has_overlay ? TRY(read_overlay(image.image.overlay, name)) : Overlay{};
    // The flags outlast a load, and AMD's kernel puts them in place of an overlay's own.
    const bool is_partial = part != whole_board || facts.extent == image_extent::partial;
    TRY(sysfs::write(found.dir / "flags", is_partial ? "1" : "0"));
    if (!overlay.loads_image) TRY(sysfs::write(found.dir / "firmware", name));
    if (!has_overlay) return {};
    // The kernel holds the file of an applied overlay by its name, and would not read it again.
    const std::string overlay_file = folder / (unit_name(board(), part) + ".dtbo");
    TRY(replace_file(firmware_dir / overlay_file, overlay.blob, 0600, Durability::until_reboot));
    return apply_overlay(model().host, overlay_name(part), overlay_file);
  }

  const fpga_manager::Settings settings_ = backend_settings<fpga_manager::Settings>(model());
};

// Reads the `vendor` and `board` that some sites put at the tree's root, or else `compatible`.
std::pair<std::string, std::string> vendor_and_board(const HostDirs &host) {
  const Strings compatible = split(sysfs::find(device_tree(host) / "compatible").value_or(""));
  const bool has_both = compatible.size() == 2;
  return {sysfs::find(device_tree(host) / "vendor").value_or(has_both ? compatible[0] : "unknown"),
          sysfs::find(device_tree(host) / "board").value_or(has_both ? compatible[1] : "soc")};
}

FoundBoards discover_fpga_manager(const HostDirs &host) {
  FoundBoards boards;
  for (const Manager &manager : find_managers(host)) {
    const auto [vendor, name] = vendor_and_board(host);
    FoundBoard &found =
        boards.emplace_back(found_board("fpga_manager", name, manager.address, host));
    found.description = fmt::format("{} {}, {}", vendor, name, manager.name);
    complete_by_probe(found);
  }
  return boards;
}

}  // namespace

Implementation fpga_manager::implementation() {
  return {make_as<FpgaManager>, discover_fpga_manager};
}

}  // namespace sfpga
