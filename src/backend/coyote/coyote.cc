// SPDX-License-Identifier: GPL-2.0-or-later
// Cards that run the Coyote shell. A vFPGA is a region.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <set>

#include "backend/discovery.h"
#include "backend/sysfs.h"

namespace sfpga {
namespace {

constexpr std::string_view coyote_folder = "coyote_sysfs_";

std::vector<Path> coyote_functions(const HostDirs &host) {
  return filtered(sysfs::pci_functions(host), [&host](const Path &function) {
    return sysfs::has_driver(host, function, "coyote_driver");
  });
}

// The driver counts the cards as it meets them, and sysfs does not say which is which. That is the
// order of their addresses, unless one was bound again, which leaves a gap in the numbers.
Result<std::uint64_t> card_number(const HostDirs &host, const std::string &address) {
  const Path function = TRY(sysfs::pci_function(host, address));
  const std::vector<Path> functions = coyote_functions(host);
  if (!contains(functions, function)) return fail("coyote_driver is not bound to it");
  std::set<std::uint64_t> numbers;
  for (const Path &folder : expand_glob(host.sysfs, fmt::format("kernel/{}*", coyote_folder))) {
    const auto number = parse_unsigned(folder.filename().native().substr(coyote_folder.size()));
    if (number) numbers.insert(*number);
  }
  if (numbers.size() == 1 && functions.size() == 1) return *numbers.begin();
  if (numbers.size() != functions.size() || *numbers.rbegin() != numbers.size() - 1) {
    return fail("the driver's numbers do not tell which card this is; load coyote_driver again");
  }
  return static_cast<std::uint64_t>(std::ranges::find(functions, function) - functions.begin());
}

struct Shell {
  std::string device_prefix;
  std::string id;
  Part regions = 0;
  bool can_load_regions = false;
  bool has_memory = false;
  std::size_t huge_page = 0;
};

Result<Shell> read_shell(const HostDirs &host, const std::string &address) {
  const std::uint64_t number = TRY(card_number(host, address));
  const Path file =
      Path(host.sysfs) / "kernel" / fmt::format("{}{}", coyote_folder, number) / "cyt_attr_cnfg";
  std::map<std::string, std::string> values;
  for (const std::string &line : split(sysfs::find(file).value_or(""), "\n")) {
    const Strings sides = split(line, ":");
    if (sides.size() == 2) values[sides[0]] = trimmed(sides[1]);
  }
  const std::string &id = values["probe shell ID"];
  const std::string &count = values["number of vFPGAs"];
  const auto regions = parse_unsigned(count);
  if (!is_hex(id) || !regions || *regions > 16) {
    return fail("{} gives the shell id {} and {} vFPGAs", file.native(), quote(id), quote(count));
  }
  const std::string &page_size = values["tlb hugepage page size"];
  const auto huge_page = static_cast<std::size_t>(parse_unsigned(page_size).value_or(0));
  if (!std::has_single_bit(huge_page))
    return fail("{} gives the huge page size {}", file.native(), quote(page_size));
  return Shell{
      fmt::format("coyote_fpga_{}", number), id,
      static_cast<Part>(*regions),           values["enabled dynamic reconfiguration"] == "1",
      values["enabled memory"] != "0",       huge_page};
}

constexpr unsigned long allocate_request = 0x40085001;
constexpr unsigned long free_request = 0x40085002;
constexpr unsigned long load_region_request = 0x40085003;
constexpr unsigned long load_shell_request = 0x40085004;
constexpr off_t buffer_page = 0x100;

// Any result of an ioctl but 0 is a failure, and not every failure sets errno.
Status call(int device, unsigned long request, std::initializer_list<std::uint64_t> values,
            std::string_view what) {
  std::array<std::uint64_t, 32> arguments{};
  std::ranges::copy(values, arguments.begin());
  errno = EIO;
  if (ioctl(device, request, arguments.data()) != 0)
    return fail_errno("the driver cannot {}", what);
  return {};
}

// Memory that the driver allocates, and from which the card fetches the image.
class Buffer {
 public:
  Buffer(int device, std::uint64_t id, std::size_t huge_page)
      : device_(device), id_(id), huge_page_(huge_page) {}
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer() {
    if (mapping_ == MAP_FAILED) return;
    munmap(mapping_, mapped_size_);
    static_cast<void>(call(device_, free_request, {address(), process(), id_}, "free memory"));
  }

  Status allocate(std::uint64_t size) {
    const std::uint64_t pages = (size + huge_page_ - 1) / huge_page_;
    TRY(call(device_, allocate_request, {pages, process(), id_}, "allocate memory for it"));
    mapped_size_ = (pages + 1) * huge_page_;
    mapping_ = mmap(nullptr, mapped_size_, PROT_READ | PROT_WRITE, MAP_SHARED, device_,
                    buffer_page * getpagesize());
    if (mapping_ == MAP_FAILED) return fail_errno("cannot map the driver's memory");
    return {};
  }

  // The driver puts its pages at the first huge page within the mapping.
  char *data() const {
    const std::size_t excess = reinterpret_cast<std::uintptr_t>(mapping_) % huge_page_;
    return static_cast<char *>(mapping_) + (huge_page_ - excess) % huge_page_;
  }
  std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(data()); }
  static std::uint64_t process() { return static_cast<std::uint64_t>(getpid()); }

 private:
  int device_;
  std::uint64_t id_;
  std::size_t huge_page_;
  void *mapping_ = MAP_FAILED;
  std::size_t mapped_size_ = 0;
};

// Loads a vFPGA, or for the whole board the shell. The driver checks nothing, and can hang.
Status reconfigure(const Path &device, Part part, const OpenImage &image, std::size_t huge_page) {
  const FileDescriptor file = TRY(open_file(device, O_RDWR | O_SYNC));
  // The buffer's id is ours to choose. One version of the driver takes it for the region's number
  // when it reconnects the region, so they are the same.
  const auto id = static_cast<std::uint64_t>(std::max(part, 0));
  const std::uint64_t size = image.identity.payload_size;
  Buffer buffer(file.get(), id, huge_page);
  TRY(buffer.allocate(size));
  char *next = buffer.data();
  TRY(read_payload(image, WordOrder::swapped, [&next](std::string_view block) {
    next = std::ranges::copy(block, next).out;
    return Status{};
  }));
  Status loaded = call(file.get(), part == whole_board ? load_shell_request : load_region_request,
                       {buffer.address(), size, Buffer::process(), id, id}, "load it");
  if (loaded || part != whole_board) return loaded;
  return fail(
      "{}; if the card's shell was built with EN_SHELL_PBLOCK=0, give the model "
      "'coyote: {{fixed_shell: true}}'",
      loaded.error().message);
}

class Coyote : public Backend {
 public:
  using Backend::Backend;

  // The board's owner may have loaded a shell with other vFPGAs than the model has. That is a fault
  // until the cleaning has loaded the site's shell again, but it must not stop the cleaning.
  Result<BoardState> probe() override {
    const Shell shell = TRY(read_shell(model().host, board().address));
    BoardState state;
    BoardDevices &devices = state.devices = unprobed(board());
    devices.management = {TRY(reconfiguration_device(shell))};
    for (Part region = 0; region < shell.regions; ++region) {
      const DeviceNode node = TRY(region_device(shell, region));
      const auto index = static_cast<std::size_t>(region);
      (index < devices.regions.size() ? devices.regions[index] : devices.whole).push_back(node);
    }
    for (Part region = shell.regions; region < region_count(board()); ++region) {
      state.faults.push_back({region, fmt::format("its shell has no vFPGA {}", region)});
    }
    state.shell.names = {shell.id};
    state.loaded[whole_board] = shell.id;
    return state;
  }

  Status load(Part part, const OpenImage &image) override {
    const Shell shell = TRY(read_shell(model().host, board().address));
    if (part >= shell.regions) return fail("its shell has no vFPGA {}", part);
    if (part != whole_board && !shell.can_load_regions) {
      return fail("its shell was built without EN_PR, so its vFPGAs cannot be loaded");
    }
    TRY(check_is_unused(shell, part));
    return reconfigure(TRY(reconfiguration_device(shell)).path, part, image, shell.huge_page);
  }

  Status vacate() override {
    const Result<Shell> shell = read_shell(model().host, board().address);
    return shell ? check_is_unused(*shell, whole_board) : Status{};
  }

 private:
  // The driver would free or reload a vFPGA under the program that uses it.
  Status check_is_unused(const Shell &shell, Part part) const {
    for (Part region = 0; region < shell.regions; ++region) {
      if (parts_overlap(part, region)) TRY(check_is_closed(TRY(region_device(shell, region))));
    }
    return {};
  }

  // Coyote's devices have no parent device in sysfs, only a class.
  Result<DeviceNode> class_device(const std::string &class_name, const std::string &name) const {
    const HostDirs &host = model().host;
    return sysfs::device_node(Path(host.sysfs) / "class" / class_name / name, host.dev, name);
  }

  Result<DeviceNode> reconfiguration_device(const Shell &shell) const {
    return class_device(shell.device_prefix + "_reconfig", shell.device_prefix + "_reconfig");
  }

  Result<DeviceNode> region_device(const Shell &shell, Part region) const {
    return class_device(shell.device_prefix, fmt::format("{}_v{}", shell.device_prefix, region));
  }
};

FoundBoards discover_coyote(const HostDirs &host) {
  FoundBoards boards;
  for (const Path &function : coyote_functions(host)) {
    FoundBoard &found =
        boards.emplace_back(found_board("coyote", "coyote", function.filename(), host));
    found.description = "Coyote card " + sysfs::pci_id(function);
    if (const auto shell = read_shell(host, function.filename())) {
      const Part regions = shell->can_load_regions ? shell->regions : 0;
      found.board.model.region_types.resize(static_cast<std::size_t>(regions));
      if (!shell->has_memory) found.description += ", whose shell uses no card memory";
    }
    complete_by_probe(found);
  }
  return boards;
}

}  // namespace

Implementation coyote::implementation() { return {make_as<Coyote>, discover_coyote}; }

}  // namespace sfpga
