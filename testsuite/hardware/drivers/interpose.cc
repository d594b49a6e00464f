// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the kernel's FPGA drivers, in a process that has this library preloaded. It takes
// each system call apart as the driver would, and lets the script $SFPGA_TEST_HOST/driver play the
// hardware on a sysfs tree. That script's exit code is the call's errno.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/fpga-dfl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

namespace {

using std::to_string;

std::string host() {
  const char *dir = std::getenv("SFPGA_TEST_HOST");
  return dir != nullptr ? dir : "/nonexistent";
}

std::string path_of(int fd) {
  std::array<char, PATH_MAX> path{};
  const ssize_t size =
      readlink(("/proc/self/fd/" + to_string(fd)).c_str(), path.data(), path.size());
  return {path.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

std::string base_name(const std::string &path) { return path.substr(path.rfind('/') + 1); }

int fail_with(int problem) {
  errno = problem;
  return -1;
}

int play(std::vector<std::string> words) {
  words.insert(words.begin(), host() + "/driver");
  std::vector<char *> argv;
  argv.reserve(words.size() + 1);
  for (std::string &word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  std::string search_path = "PATH=/usr/bin:/bin";
  const std::array<char *, 2> environment{search_path.data(), nullptr};
  pid_t child = -1;
  int status = 0;
  if (posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environment.data()) != 0 ||
      waitpid(child, &status, 0) < 0) {
    std::abort();
  }
  return status == 0 ? 0 : fail_with(WEXITSTATUS(status));
}

// The first word in a file of the host's, or empty.
std::string setting(const std::string &name) {
  std::string word;
  std::ifstream(host() + "/" + name) >> word;
  return word;
}

template <typename T>
T *pointer_to(std::uint64_t address) {
  return reinterpret_cast<T *>(address);  // NOLINT(performance-no-int-to-ptr): as a driver gets it.
}

// What the card would have fetched.
std::string save_payload(std::uint64_t address, std::uint64_t size) {
  std::string path = host() + "/payload." + to_string(getpid());
  FILE *file = std::fopen(path.c_str(), "we");
  if (file == nullptr || std::fwrite(pointer_to<char>(address), 1, size, file) != size)
    std::abort();
  std::fclose(file);
  return path;
}

int dfl_ioctl(const std::string &node, unsigned long request, void *argument) {
  if (request == DFL_FPGA_PORT_RESET && node.starts_with("dfl-port"))
    return argument == nullptr ? play({"dfl-reset", node}) : fail_with(EINVAL);
  if (request == DFL_FPGA_FME_PORT_RELEASE && node.starts_with("dfl-fme"))
    return play({"dfl-release", node, to_string(*static_cast<int *>(argument))});
  if (request != DFL_FPGA_FME_PORT_PR || !node.starts_with("dfl-fme")) return fail_with(EINVAL);
  const auto &load = *static_cast<dfl_fpga_fme_port_pr *>(argument);
  if (load.argsz < sizeof load || load.flags != 0) return fail_with(EINVAL);
  return play({"dfl-load", node, to_string(load.port_id),
               save_payload(load.buffer_address, load.buffer_size)});
}

std::uint64_t huge_page_size() { return std::stoull(setting("huge-page")); }

struct CoyoteBuffer {
  std::uint64_t pages = 0;
  std::uint64_t pid = 0;
  std::uint64_t id = 0;
  std::uint64_t address = 0;
};

CoyoteBuffer coyote_buffer;

int coyote_ioctl(const std::string &node, unsigned long request, const std::uint64_t *values) {
  CoyoteBuffer &buffer = coyote_buffer;
  const auto is_ours = [&](std::size_t pid_at) {
    return values[0] == buffer.address && values[pid_at] == buffer.pid &&
           values[pid_at + 1] == buffer.id;
  };
  if (request == 0x40085001) {
    buffer = {values[0], values[1], values[2], 0};
    return play({"coyote-allocate", node});
  }
  if (request == 0x40085002) return is_ours(1) ? play({"coyote-free", node}) : fail_with(EINVAL);
  if ((request != 0x40085003 && request != 0x40085004) || !is_ours(2) ||
      values[1] > buffer.pages * huge_page_size()) {
    return fail_with(EINVAL);
  }
  return play({"coyote-load", node, request == 0x40085004 ? "shell" : to_string(values[4]),
               to_string(values[3]), save_payload(values[0], values[1])});
}

// After a load, the library maps one command for the card's scheduler and waits for its state.
std::uint32_t *xocl_command = nullptr;

// The card's memory is a sparse file. With the fault `stuck` it takes no zeros, and with `absent`
// nothing at all.
int transfer(const std::string &node, bool is_write, const std::uint64_t *values) {
  const std::uint64_t size = values[2];
  auto *data = pointer_to<char>(values[3]);
  const bool is_zero = data[0] == 0 && std::memcmp(data, data + 1, size - 1) == 0;
  if (is_write && play({"xocl-write", node, to_string(values[1]), to_string(size),
                        is_zero ? "zeros" : "data"}) != 0)
    return -1;
  const std::string fault = setting("fault");
  if (is_write && (fault == "absent" || (fault == "stuck" && is_zero))) return 0;
  if (!is_write) std::memset(data, 0, size);
  const int memory = open((host() + "/memory." + node).c_str(), O_RDWR | O_CREAT, 0666);
  const auto at = static_cast<off_t>(values[1]);
  if ((is_write ? pwrite(memory, data, size, at) : pread(memory, data, size, at)) < 0) std::abort();
  return close(memory);
}

// The driver is of XRT 2.13, unless the file xocl-minor names another. From 2.15 on the later
// requests have higher numbers. All come after DRM's own 0x40.
int xocl_ioctl(const std::string &node, unsigned long request, void *argument) {
  const int minor = setting("xocl-minor").empty() ? 13 : std::stoi(setting("xocl-minor"));
  constexpr unsigned tell_version = 0;
  constexpr unsigned describe_buffer = 0x44;
  const unsigned read_memory = minor < 15 ? 0x4a : 0x4e;
  const unsigned write_memory = read_memory + 1;
  const unsigned run_command = read_memory + 3;
  const unsigned load_xclbin = minor < 15 ? 0x4f : 0x54;
  const unsigned hot_reset = load_xclbin + 1;
  const unsigned number = request & 0xffU;
  auto *values = static_cast<std::uint64_t *>(argument);
  constexpr std::uint32_t completed = 4;
  if (number == tell_version) *static_cast<std::array<int, 2> *>(argument) = {2, minor};
  if (number == describe_buffer) values[1] = 4096;
  if (number == run_command) *xocl_command = (*xocl_command & ~0xfU) | completed;
  if (number == hot_reset) return play({"xocl-reset", node});
  if (number == read_memory || number == write_memory)
    return transfer(node, number == write_memory, values);
  if (number != load_xclbin) return 0;
  const std::uint64_t length = *pointer_to<std::uint64_t>(values[0] + 304);
  constexpr std::size_t flags_at = 32;
  const bool is_forced = (static_cast<const char *>(argument)[flags_at] & 1) != 0;
  return play({"xocl-load", node, save_payload(values[0], length), is_forced ? "forced" : "lazy"});
}

bool is_overlay(const char *path) {
  return std::string(path).starts_with(host() + "/sys/kernel/config/device-tree/overlays/");
}

int open_node(const char *path, int flags, va_list rest) {
  const mode_t mode =
      (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  const auto fd = static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
  const std::string name = base_name(path);
  if (fd >= 0 && name.starts_with("renderD") && play({"xocl-open", name}) != 0) {
    close(fd);
    return fail_with(ENXIO);
  }
  // A device that is held alone admits nobody else, and cannot be held alone beside anybody.
  if (fd < 0 || !name.starts_with("dfl-") || (flags & O_ACCMODE) != O_RDWR ||
      flock(fd, ((flags & O_EXCL) != 0 ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) {
    return fd;
  }
  close(fd);
  return fail_with(EBUSY);
}

}  // namespace

// Their declarations in the C library have other names for the parameters, or none.
// NOLINTBEGIN(cert-dcl50-cpp)
extern "C" {

int interposed_open(const char *path, int flags, ...) __asm__("open");
int interposed_open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int fd = open_node(path, flags, rest);
  va_end(rest);
  return fd;
}
int interposed_open64(const char *path, int flags, ...) __asm__("open64")
    __attribute__((alias("open")));

int interposed_open_2(const char *path, int flags, ...) __asm__("__open_2")
    __attribute__((alias("open")));

int interposed_ioctl(int fd, unsigned long request, void *argument) __asm__("ioctl");
int interposed_ioctl(int fd, unsigned long request, void *argument) {
  const std::string node = base_name(path_of(fd));
  if (node.starts_with("dfl-")) return dfl_ioctl(node, request, argument);
  if (node.ends_with("_reconfig"))
    return coyote_ioctl(node, request, static_cast<std::uint64_t *>(argument));
  if (node.starts_with("renderD")) return xocl_ioctl(node, request, argument);
  return static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
}

void *interposed_mmap(void *at, size_t size, int access, int flags, int fd,
                      off_t offset) __asm__("mmap64");
void *interposed_mmap(void *at, size_t size, int access, int flags, int fd, off_t offset) {
  const std::string node = fd < 0 ? "" : base_name(path_of(fd));
  if (node.starts_with("renderD")) {
    xocl_command = pointer_to<std::uint32_t>(static_cast<std::uint64_t>(
        syscall(SYS_mmap, nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
    return xocl_command;
  }
  if (!node.ends_with("_reconfig")) {
    return pointer_to<void>(
        static_cast<std::uint64_t>(syscall(SYS_mmap, at, size, access, flags, fd, offset)));
  }
  const std::uint64_t huge_page = huge_page_size();
  errno = EINVAL;
  if (offset != 0x100L * getpagesize() || size != (coyote_buffer.pages + 1) * huge_page)
    return MAP_FAILED;
  // One page off a huge page, as the kernel may give it.
  const auto start = static_cast<std::uint64_t>(
      syscall(SYS_mmap, nullptr, size + 2 * huge_page, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::uint64_t aligned = (start / huge_page + 1) * huge_page;
  coyote_buffer.address = aligned + huge_page;
  return pointer_to<void>(aligned + static_cast<std::uint64_t>(getpagesize()));
}

void *interposed_mmap_2(void *at, size_t size, int access, int flags, int fd,
                        off_t offset) __asm__("mmap") __attribute__((alias("mmap64")));

ssize_t interposed_read(int fd, void *data, size_t size) __asm__("read");
ssize_t interposed_read(int fd, void *data, size_t size) {
  const std::string path = path_of(fd);
  const std::string folder = path.substr(0, path.rfind('/'));
  if (path.ends_with("/afu_id") && access((folder + "/.disabled").c_str(), F_OK) == 0)
    return fail_with(EBUSY);
  if (path.ends_with("/mig_cache_update")) play({"xocl-update-memory-status", folder});
  return syscall(SYS_read, fd, data, size);
}

ssize_t interposed_write(int fd, const void *data, size_t size) __asm__("write");
ssize_t interposed_write(int fd, const void *data, size_t size) {
  const std::string path = fd > STDERR_FILENO ? path_of(fd) : "";
  if (!path.starts_with(host() + "/sys/")) return syscall(SYS_write, fd, data, size);
  return play({"write", path, {static_cast<const char *>(data), size}}) == 0
             ? static_cast<ssize_t>(size)
             : -1;
}

int interposed_mkdir(const char *path, mode_t mode) __asm__("mkdir");
// ASan calls it while it starts, for the folder of its reports.
__attribute__((no_sanitize("address", "undefined"))) int interposed_mkdir(const char *path,
                                                                          mode_t mode) {
  const auto made = static_cast<int>(syscall(SYS_mkdirat, AT_FDCWD, path, mode));
  return made == 0 && is_overlay(path) ? play({"overlay-create", path}) : made;
}

int interposed_rmdir(const char *path) __asm__("rmdir");
int interposed_rmdir(const char *path) {
  if (is_overlay(path) && access(path, F_OK) == 0) return play({"overlay-remove", path});
  return static_cast<int>(syscall(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR));
}

}  // extern "C"
// NOLINTEND(cert-dcl50-cpp)
