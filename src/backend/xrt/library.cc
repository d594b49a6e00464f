// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/xrt/library.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <span>

#include "backend/program.h"

namespace sfpga::xrt {
namespace {

constexpr const char *api_library = "libxrt_coreutil.so.2";
constexpr const char *usual_root = "/opt/xilinx/xrt";

// Never unloaded: it starts threads.
Result<void *> load_library(const Path &file) {
  void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) return fail("cannot load XRT: {}", dlerror());
  return library;
}

// The library wants $XILINX_XRT to have its parts in `lib`. A distribution keeps them elsewhere, so
// `work_dir` gets a link of that name.
Result<void *> load_api(const XrtSettings &settings, const Path &work_dir) {
  const Path root = !settings.root.empty()  ? settings.root
                    : is_folder(usual_root) ? usual_root
                                            : "";
  setenv("XILINX_XRT", (root.empty() ? work_dir : root).c_str(), 1);
  if (!root.empty()) return load_library(root / "lib" / api_library);

  void *library = TRY(load_library(api_library));
  const link_map *loaded = nullptr;
  const Path link = work_dir / "lib";
  unlink(link.c_str());
  if (dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0 ||
      symlink(Path(loaded->l_name).parent_path().c_str(), link.c_str()) != 0) {
    return fail_errno("cannot create {}", link.native());
  }
  return library;
}

Status set_environment(const XrtSettings &settings, const Path &work_dir) {
  // XRT would skip an image whose uuid is loaded already, and anyone can set a uuid.
  const Path ini = work_dir / "xrt.ini";
  TRY(make_directories(work_dir, 0700));
  TRY(replace_file(ini, "[Runtime]\nforce_program_xclbin=true\n", 0600, Durability::until_reboot));
  setenv("XRT_INI_PATH", ini.c_str(), 1);
  unsetenv("XCL_EMULATION_MODE");
  if (settings.noop) setenv("XCL_EMULATION_MODE", "noop", 1);
  return {};
}

}  // namespace

template <typename Function>
Result<Function *> Device::function(void *library, const char *name) const {
  void *address = dlsym(library, name);
  if (address == nullptr) return fail("this XRT has no {}", name);
  return reinterpret_cast<Function *>(address);
}

Result<std::unique_ptr<Device>> Device::open(const BoardContext &context) {
  const XrtSettings &settings = context.board.model.xrt;
  TRY(set_environment(settings, context.work_dir));
  std::unique_ptr<Device> device(new Device);
  // It gives its reasons only by printing them.
  device->messages_ = TRY(memory_file());
  dup2(device->messages_.get(), STDOUT_FILENO);
  dup2(device->messages_.get(), STDERR_FILENO);

  device->api_ = TRY(load_api(settings, context.work_dir));
  if (!settings.noop)
    device->shim_ = TRY(load_library(Path(getenv("XILINX_XRT")) / "lib/libxrt_core.so.2"));
  // By address, since the order of indices differs between versions. Noop mode has no addresses.
  device->handle_ = settings.noop
                        ? TRY(device->function<void *(unsigned)>(device->api_, "xrtDeviceOpen"))(0)
                        : TRY(device->function<void *(const char *)>(
                              device->api_, "xrtDeviceOpenByBDF"))(context.board.address.c_str());
  if (device->handle_ == nullptr) return device->refusal("cannot open the card");
  return device;
}

Device::~Device() {
  if (handle_ == nullptr) return;
  if (const auto close = function<int(void *)>(api_, "xrtDeviceClose")) (*close)(handle_);
}

Status Device::load(const OpenImage &image) {
  const auto load_xclbin = TRY(function<int(void *, const void *)>(api_, "xrtDeviceLoadXclbin"));
  // It stays mapped until the process ends.
  void *bytes =
      mmap(nullptr, image.identity.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, image.file.get(), 0);
  if (bytes == MAP_FAILED) return fail_errno("cannot map it");
  if (load_xclbin(handle_, bytes) != 0) return refusal("did not load it");
  return {};
}

Result<std::string> Device::loaded_uuid() {
  std::array<unsigned char, 16> uuid{};
  const auto get = TRY(function<int(void *, unsigned char *)>(api_, "xrtDeviceGetXclbinUUID"));
  if (get(handle_, uuid.data()) != 0) return refusal("cannot read the uuid back");
  return canonical_id(fmt::format("{:02x}", fmt::join(uuid, "")));
}

Status Device::reset() {
  constexpr int user_reset = 2;
  const auto reset_device = TRY(function<int(void *, int)>(shim_, "xclResetDevice"));
  if (reset_device(TRY(low_level_handle()), user_reset) != 0) return refusal("did not reset it");
  return {};
}

Status Device::write_zeros(const MemoryBank &bank) {
  using Write = ssize_t(void *, unsigned, const void *, std::size_t, std::uint64_t);
  const auto write = TRY(function<Write>(shim_, "xclUnmgdPwrite"));
  void *handle = TRY(low_level_handle());
  struct alignas(4096) Block {
    std::array<char, std::size_t{16} << 20> bytes;
  };
  const auto zeros = std::make_unique<Block>();
  for (std::uint64_t done = 0; done < bank.size; done += sizeof(Block)) {
    const auto size =
        static_cast<std::size_t>(std::min<std::uint64_t>(sizeof(Block), bank.size - done));
    if (write(handle, 0, zeros.get(), size, bank.base + done) < 0) {
      return fail_errno("cannot overwrite the card's memory at {:#x}", bank.base + done);
    }
  }
  // One page of each bank shows that the writes arrive at all.
  const auto read = TRY(function<ssize_t(void *, unsigned, void *, std::size_t, std::uint64_t)>(
      shim_, "xclUnmgdPread"));
  const std::span sample(zeros->bytes.data(), std::min<std::uint64_t>(4096, bank.size));
  std::ranges::fill(sample, 1);
  if (read(handle, 0, sample.data(), sample.size(), bank.base) < 0 ||
      !std::ranges::all_of(sample, [](char byte) { return byte == 0; })) {
    return fail("the card's memory at {:#x} does not read back as zeros", bank.base);
  }
  return {};
}

Result<void *> Device::low_level_handle() const {
  return TRY(function<void *(void *)>(api_, "xrtDeviceToXclDevice"))(handle_);
}

Failure Device::refusal(std::string_view what) const {
  std::fflush(nullptr);
  Strings lines = split(written_to(messages_).value_or(""), "\n");
  constexpr std::string_view mark = "[XRT] ERROR: ";
  std::erase_if(lines, [mark](const std::string &line) { return !line.starts_with(mark); });
  for (std::string &line : lines) line.erase(0, mark.size());
  return fail("XRT {}{}", what, lines.empty() ? "" : ": " + quote(join(lines, " ")));
}

}  // namespace sfpga::xrt
