// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/sysfs.h"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>

#include "model/image.h"

namespace sfpga::sysfs {
namespace {

Result<std::string> read_text(const Path &attribute) {
  const std::string text = TRY(read_regular_file(attribute));
  return trimmed(text.substr(0, text.find('\0')));
}

Failure odd_value(const Path &attribute, const std::string &text, std::string_view expected) {
  return fail("{} holds {}, not {}", attribute.native(), quote(text), expected);
}

// Gives the kernel's DEVNAME, or else the folder's name, in which '!' stands for '/'.
std::string device_name(const Path &device_dir) {
  for (const std::string &line : split(find(device_dir / "uevent").value_or(""), "\n")) {
    if (line.starts_with("DEVNAME=")) return line.substr(line.find('=') + 1);
  }
  std::string name = device_dir.filename();
  std::ranges::replace(name, '!', '/');
  return device_dir.parent_path().filename() == "drm" ? "dri/" + name : name;
}

}  // namespace

std::optional<std::string> find(const Path &attribute) {
  auto text = read_text(attribute);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

std::optional<std::uint64_t> find_number(const Path &attribute) {
  const auto number = read_number(attribute);
  return number ? std::optional(*number) : std::nullopt;
}

Result<std::uint64_t> read_number(const Path &attribute) {
  const std::string text = TRY(read_text(attribute));
  const bool in_hex = text.starts_with("0x");
  const char *end = text.data() + text.size();
  std::uint64_t value = 0;
  const auto parsed = std::from_chars(text.data() + (in_hex ? 2 : 0), end, value, in_hex ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) return odd_value(attribute, text, "a number");
  return value;
}

Result<std::string> read_uuid(const Path &attribute) {
  const std::string text = TRY(read_text(attribute));
  if (!is_uuid(text)) return odd_value(attribute, text, "a uuid");
  return canonical_id(text);
}

bool is_busy(const Path &attribute) {
  const auto file = open_regular_file(attribute);
  char first = 0;
  return file && ::read(file->get(), &first, 1) < 0 && errno == EBUSY;
}

Status write(const Path &attribute, std::string_view value) {
  const FileDescriptor file = TRY(open_file(attribute, O_WRONLY));
  if (TEMP_FAILURE_RETRY(::write(file.get(), value.data(), value.size())) < 0) {
    const Cause cause = errno == ETIMEDOUT ? Cause::timeout : Cause::unspecified;
    return due_to(cause, fail_errno("cannot write {} to {}", quote(value), attribute.native()));
  }
  return {};
}

Path first_match(const Path &folder, const std::string &pattern) {
  const std::vector<Path> matches = expand_glob(folder, pattern);
  return matches.empty() ? Path() : matches.front();
}

std::string link_name(const Path &link) {
  std::error_code no_link;
  return std::filesystem::read_symlink(link, no_link).filename();
}

Result<DeviceNode> device_node(const Path &device_dir, const Path &dev_dir,
                               const std::string &name) {
  const std::string text = TRY(read_text(device_dir / "dev"));
  const Strings fields = split(text, ":");
  const auto number = [&fields](std::size_t index) {
    return fields.size() == 2 ? parse_unsigned(fields[index]).value_or(UINT64_MAX) : UINT64_MAX;
  };
  if (number(0) >= 1U << 12U || number(1) >= 1U << 20U) {
    return odd_value(device_dir / "dev", text, "MAJOR:MINOR");
  }
  return DeviceNode{dev_dir / name, static_cast<std::uint32_t>(number(0)),
                    static_cast<std::uint32_t>(number(1)), 0600, device_dir / "dev"};
}

Result<DeviceNodes> device_nodes_under(const Path &folder, const Path &dev_dir) {
  DeviceNodes nodes;
  if (folder.filename() == "block" || link_name(folder / "subsystem") == "block") return nodes;
  if (path_exists(folder / "dev") && !is_folder(folder / "dev")) {
    nodes.push_back(TRY(device_node(folder, dev_dir, device_name(folder))));
  }
  for (const Path &entry : list_folder(folder)) {
    std::error_code gone;
    if (!std::filesystem::is_directory(std::filesystem::symlink_status(entry, gone))) continue;
    append(nodes, TRY(device_nodes_under(entry, dev_dir)));
  }
  return nodes;
}

std::vector<Path> pci_functions(const HostDirs &host) {
  return filtered(list_folder(Path(host.sysfs) / "bus/pci/devices"),
                  [](const Path &path) { return pci_address(path.filename().native()); });
}

Result<Path> pci_function(const HostDirs &host, const std::string &address) {
  Path function = Path(host.sysfs) / "bus/pci/devices" / address;
  if (!is_folder(function)) return fail("it is not on the PCI bus");
  return function;
}

bool has_driver(const HostDirs &host, const Path &function, const std::string &driver) {
  return link_name(function / "driver") == driver ||
         path_exists(Path(host.sysfs) / "bus/pci/drivers" / driver / function.filename());
}

std::vector<Path> related_functions(const HostDirs &host, const Path &function) {
  return filtered(pci_functions(host), [&function](const Path &other) {
    const std::string parent = link_name(other / "physfn");
    return other != function && (parent.empty() ? other : Path(parent)).stem() == function.stem();
  });
}

std::string pci_id(const Path &function) {
  return fmt::format("{:04x}:{:04x}", find_number(function / "vendor").value_or(0),
                     find_number(function / "device").value_or(0));
}

}  // namespace sfpga::sysfs
