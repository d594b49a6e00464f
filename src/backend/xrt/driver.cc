// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/xrt/driver.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <memory>

namespace sfpga::xrt {
namespace {

constexpr unsigned drm = 'd';
constexpr std::size_t page_size = 4096;

// DRM's struct drm_version. With lengths of 0 the driver leaves the texts out.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;
  std::array<std::size_t, 6> texts{};
};

struct Transfer {
  std::uint32_t address_space = 0;
  std::uint32_t padding = 0;
  std::uint64_t card_address = 0;
  std::uint64_t size = 0;
  std::uint64_t host_address = 0;
};

struct alignas(page_size) Block {
  std::array<char, std::size_t{16} << 20> bytes;
};

// Gives the first page of each block, and the last page of the bank.
std::vector<std::uint64_t> pages_to_check(const MemoryBank &bank, std::uint64_t page) {
  std::vector<std::uint64_t> addresses;
  for (std::uint64_t at = 0; at + page < bank.size; at += sizeof(Block))
    addresses.push_back(bank.base + at);
  addresses.push_back(bank.base + bank.size - page);
  return addresses;
}

}  // namespace

Result<Driver> Driver::open(const Path &render_node) {
  Driver driver;
  driver.device_ = TRY(open_file(render_node, O_RDWR));
  Version version;
  if (ioctl(driver.device_.get(), _IOWR(drm, 0, Version), &version) != 0)
    return fail_errno("cannot read the version of xocl");
  if (version.major != 2 || version.minor < 13) {
    return fail("xocl is of XRT {}.{}, and only XRT 2 from 2.13 on is supported", version.major,
                version.minor);
  }
  driver.minor_ = static_cast<unsigned>(version.minor);
  return driver;
}

Status Driver::ask_for_reset() const {
  if (ioctl(device_.get(), _IO(drm, number_of(Request::reset)), 0UL) == 0) return {};
  return fail_errno("xocl did not reset it");
}

Status Driver::write_zeros(const MemoryBank &bank) const {
  const auto block = std::make_unique<Block>();
  const std::span page(block->bytes.data(), std::min<std::uint64_t>(page_size, bank.size));
  const std::vector<std::uint64_t> checked = pages_to_check(bank, page.size());
  // Where no memory answers, a read can give zeros too. So a mark is written and read back first.
  constexpr char mark = 0x5a;
  for (const std::uint64_t address : checked) {
    std::ranges::fill(page, mark);
    TRY(transfer(Request::write, address, page));
    if (!TRY(reads_as(address, page, mark)))
      return fail("the card's memory at {:#x} does not keep what is written", address);
  }
  std::ranges::fill(page, 0);
  for (std::uint64_t done = 0; done < bank.size; done += sizeof(Block)) {
    const auto size =
        static_cast<std::size_t>(std::min<std::uint64_t>(sizeof(Block), bank.size - done));
    TRY(transfer(Request::write, bank.base + done, {block->bytes.data(), size}));
  }
  for (const std::uint64_t address : checked) {
    if (!TRY(reads_as(address, page, 0)))
      return fail("the card's memory at {:#x} does not read back as zeros", address);
  }
  return {};
}

unsigned Driver::number_of(Request request) const {
  constexpr unsigned first_of_a_driver = 0x40;
  constexpr std::array old_numbers{10U, 11U, 16U};
  constexpr std::array new_numbers{14U, 15U, 21U};
  const auto &numbers = has_new_numbers(minor_) ? new_numbers : old_numbers;
  return first_of_a_driver + numbers.at(static_cast<std::size_t>(request));
}

Status Driver::transfer(Request request, std::uint64_t address, std::span<char> bytes) const {
  Transfer order{0, 0, address, bytes.size(), reinterpret_cast<std::uintptr_t>(bytes.data())};
  if (ioctl(device_.get(), _IOWR(drm, number_of(request), Transfer), &order) == 0) return {};
  return fail_errno("cannot {} the card's memory at {:#x}",
                    request == Request::write ? "overwrite" : "read", address);
}

Result<bool> Driver::reads_as(std::uint64_t address, std::span<char> buffer, char value) const {
  std::ranges::fill(buffer, static_cast<char>(~value));
  TRY(transfer(Request::read, address, buffer));
  return std::ranges::all_of(buffer, [value](char byte) { return byte == value; });
}

}  // namespace sfpga::xrt
