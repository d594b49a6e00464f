// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/coyote/reconfiguration.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "backend/backend.h"

namespace sfpga::coyote {
namespace {

constexpr unsigned long allocate_request = 0x40085001;
constexpr unsigned long free_request = 0x40085002;
constexpr unsigned long load_region_request = 0x40085003;
constexpr unsigned long load_shell_request = 0x40085004;
constexpr off_t buffer_page = 0x100;

// Any result but 0 is a failure, and not every failure sets errno.
Status call(int device, unsigned long request, std::initializer_list<std::uint64_t> values,
            std::string_view what) {
  std::array<std::uint64_t, 32> arguments{};
  std::ranges::copy(values, arguments.begin());
  errno = EIO;
  if (ioctl(device, request, arguments.data()) != 0)
    return fail_errno("the driver cannot {}", what);
  return {};
}

// Memory of the driver's, from which the card fetches the image.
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

}  // namespace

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

}  // namespace sfpga::coyote
