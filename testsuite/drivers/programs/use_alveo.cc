// SPDX-License-Identifier: GPL-2.0-or-later
// use_alveo XCLBIN [TEXT]: opens XRT's device 0 with that design, as a job's program does, and
// prints the text at the start of its first bank. It then leaves TEXT there.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

template <typename Result, typename... Arguments>
Result call(const char *name, Arguments... arguments) {
  static void *const library = dlopen("libxrt_coreutil.so.2", RTLD_NOW | RTLD_GLOBAL);
  void *function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    std::exit(2);
  }
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

}  // namespace

int main(int argc, char **argv) {
  constexpr int to_card = 0;
  constexpr int from_card = 1;
  constexpr std::size_t size = 4096;
  constexpr std::size_t start = 0;
  if (argc < 2) return 2;
  void *device = call<void *>("xrtDeviceOpen", 0U);
  if (device == nullptr || call<int>("xrtDeviceLoadXclbinFile", device, argv[1]) != 0) return 1;
  void *buffer = call<void *>("xrtBOAlloc", device, size, 0UL, 0U);
  if (buffer == nullptr || call<int>("xrtBOSync", buffer, from_card, size, start) != 0) return 1;
  char *text = call<char *>("xrtBOMap", buffer);
  std::printf("found '%.64s'\n", text);
  if (argc == 2) return 0;
  std::strncpy(text, argv[2], size - 1);
  return call<int>("xrtBOSync", buffer, to_card, size, start) != 0 ? 1 : 0;
}
