// SPDX-License-Identifier: GPL-2.0-or-later
// Opens XRT's device 0, as most programs do.
#include <dlfcn.h>

#include <cstdio>

int main() {
  void *library = dlopen("libxrt_coreutil.so.2", RTLD_NOW | RTLD_GLOBAL);
  void *open_device = library != nullptr ? dlsym(library, "xrtDeviceOpen") : nullptr;
  if (open_device == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  return reinterpret_cast<void *(*)(unsigned)>(open_device)(0) != nullptr ? 0 : 1;
}
