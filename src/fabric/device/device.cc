// SPDX-License-Identifier: GPL-2.0-or-later
#include "fabric/device/device.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "confine/device_view.h"

namespace sfpga {
namespace {

std::optional<unsigned> major_of(const std::string &driver) {
  if (driver.empty()) return std::nullopt;
  for (const std::string &line : split(read_file("/proc/devices").value_or(""), "\n")) {
    if (line.starts_with("Block")) break;  // The character devices come first.
    const Strings words = split(trimmed(line), " ");
    const auto number =
        words.size() == 2 && words[1] == driver ? parse_unsigned(words[0]) : std::nullopt;
    if (number) return static_cast<unsigned>(*number);
  }
  return std::nullopt;
}

Path path_of(const ChannelDevices &devices, Channel channel) {
  return Path(devices.directory) / fmt::format("channel{}", channel);
}

class DeviceFabric : public Fabric {
 public:
  explicit DeviceFabric(ChannelDevices devices) : devices_(std::move(devices)) {}

  Status connect(const Attachment &attachment) override {
    const auto major_number = major_of(devices_.driver);
    if (!major_number) return fail("/proc/devices has no driver {}", devices_.driver);
    TRY(make_directories(devices_.directory, 0755));
    const Path path = path_of(devices_, attachment.channel);
    if (mount("slurm-fpga", devices_.directory.c_str(), "tmpfs", MS_NOSUID | MS_NOEXEC,
              "mode=755,size=4k") != 0) {
      return fail_errno("cannot create {}", path.native());
    }
    DeviceNode node;
    node.major_number = *major_number;
    node.minor_number = attachment.channel;
    return make_own_node(path, node, attachment.uid);
  }

  Status disconnect(const Attachment & /*attachment*/) override { return {}; }

  // A device that is in use is in a job's mount namespace, and cannot be seen from here.
  Status sweep(const std::set<Channel> & /*in_use*/) override {
    if (!major_of(devices_.driver)) return {};
    TRY(make_directories(devices_.directory, 0755));
    for (const Path &path : expand_glob(devices_.directory, "channel[0-9]*")) {
      struct stat status {};
      if (lstat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode)) TRY(remove_tree(path));
    }
    return {};
  }

 private:
  const ChannelDevices devices_;
};

}  // namespace

std::unique_ptr<Fabric> make_device_fabric(const ChannelDevices &devices) {
  return std::make_unique<DeviceFabric>(devices);
}

std::optional<Path> channel_device(const ChannelDevices &devices, Channel channel) {
  return major_of(devices.driver) ? std::optional(path_of(devices, channel)) : std::nullopt;
}

}  // namespace sfpga
