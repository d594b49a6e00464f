// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/xrt/library.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "backend/sysfs.h"
#include "backend/xrt/driver.h"
#include "backend/xrt/xrt.h"
#include "process/program.h"

namespace sfpga::xrt {
namespace {

constexpr const char *api_library = "libxrt_coreutil.so.2";
constexpr const char *usual_root = "/opt/xilinx/xrt";

// The library is never unloaded, since it starts threads.
Result<void *> load_library(const Path &file) {
  void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) return fail("cannot load XRT: {}", dlerror());
  return library;
}

Result<Path> file_of(void *library) {
  const link_map *loaded = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0) return fail("cannot find XRT: {}", dlerror());
  return Path(loaded->l_name);
}

// The library looks for its parts in $XILINX_XRT/lib up to 2.19. From 2.20 to 2.23 it takes the
// folder that it was built for, such as lib64. So `root` gets links under each such name.
Status link_parts(const Path &folder, const Path &root) {
  TRY(remove_tree(root));
  TRY(make_directories(root / "lib", 0700));
  std::map<Path, Path> links{{root / "lib64", folder}, {root / "lib" / folder.filename(), folder}};
  for (const Path &part : expand_glob(folder, "libxrt*"))
    links[root / "lib" / part.filename()] = part;
  for (const auto &[link, target] : links) {
    if (symlink(target.c_str(), link.c_str()) != 0)
      return fail_errno("cannot create {}", link.native());
  }
  return {};
}

Result<void *> load_api(const Settings &settings, const Path &work_dir) {
  const Path root = !settings.root.empty()  ? settings.root
                    : is_folder(usual_root) ? usual_root
                                            : "";
  Path file = api_library;
  if (!root.empty()) {
    file = root / "lib" / api_library;
    for (const std::string folder : {"lib64/", "lib/*-linux-*/"}) {
      const Path other = sysfs::first_match(root, folder + api_library);
      if (!path_exists(file) && !other.empty()) file = other;
    }
  }
  const bool needs_links = file != root / "lib" / api_library;
  setenv("XILINX_XRT", (needs_links ? work_dir / "xrt" : root).c_str(), 1);
  void *library = TRY(load_library(file));
  if (needs_links) TRY(link_parts(TRY(file_of(library)).parent_path(), work_dir / "xrt"));
  return library;
}

// With the other set of numbers, a request would mean something else, such as a write to memory.
Status check_suits_driver(void *library, unsigned driver) {
  std::error_code missing;
  const Path file = std::filesystem::canonical(TRY(file_of(library)), missing);
  const Strings words = split(file.filename().native(), ".");  // The name is NAME.so.2.13.466.
  const auto minor = words.size() > 3 ? parse_unsigned(words[3]) : std::nullopt;
  if (!minor || has_new_numbers(static_cast<unsigned>(*minor)) == has_new_numbers(driver))
    return {};
  return fail("the library of XRT 2.{} cannot speak to the driver of XRT 2.{}; install one release",
              *minor, driver);
}

Status set_environment(const Settings &settings, const Path &work_dir) {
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
Result<Function *> Device::function(const char *name) const {
  void *address = dlsym(api_, name);
  if (address == nullptr) return fail("this XRT has no {}", name);
  return reinterpret_cast<Function *>(address);
}

Result<std::unique_ptr<Device>> Device::open(const BoardContext &context,
                                             std::optional<unsigned> driver) {
  const auto settings = backend_settings<Settings>(context.board.model);
  TRY(set_environment(settings, context.work_dir));
  std::unique_ptr<Device> device(new Device);
  // The library gives the reasons for its failures only by printing them.
  device->messages_ = TRY(memory_file());
  dup2(device->messages_.get(), STDOUT_FILENO);
  dup2(device->messages_.get(), STDERR_FILENO);

  device->api_ = TRY(load_api(settings, context.work_dir));
  if (driver) TRY(check_suits_driver(device->api_, *driver));
  // XRT's versions order the indices differently, so the address is used. Noop mode has none.
  device->handle_ = settings.noop ? TRY(device->function<void *(unsigned)>("xrtDeviceOpen"))(0)
                                  : TRY(device->function<void *(const char *)>(
                                        "xrtDeviceOpenByBDF"))(context.board.address.c_str());
  if (device->handle_ == nullptr) return device->refusal("cannot open the card");
  return device;
}

Device::~Device() {
  if (handle_ == nullptr) return;
  if (const auto close = function<int(void *)>("xrtDeviceClose")) (*close)(handle_);
}

Status Device::load(const OpenImage &image) {
  const auto load_xclbin = TRY(function<int(void *, const void *)>("xrtDeviceLoadXclbin"));
  // The image stays mapped until the process ends.
  void *bytes =
      mmap(nullptr, image.identity.size, PROT_READ | PROT_WRITE, MAP_PRIVATE, image.file.get(), 0);
  if (bytes == MAP_FAILED) return fail_errno("cannot map it");
  if (load_xclbin(handle_, bytes) != 0) return refusal("did not load it");
  return {};
}

Result<std::string> Device::loaded_uuid() {
  std::array<unsigned char, 16> uuid{};
  const auto get = TRY(function<int(void *, unsigned char *)>("xrtDeviceGetXclbinUUID"));
  if (get(handle_, uuid.data()) != 0) return refusal("cannot read the uuid back");
  return canonical_id(fmt::format("{:02x}", fmt::join(uuid, "")));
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
