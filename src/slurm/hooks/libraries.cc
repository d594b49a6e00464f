// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/hooks/libraries.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>

#include "configured.h"
#include "slurm/hooks/bare_step.h"

namespace sfpga::slurm {
namespace {

std::atomic<const MainLibrary *> main_hooks = nullptr;
std::atomic<const StepLibrary *> step_hooks = nullptr;
unsigned siblings = 0;

// Two threads may do this at once, and both get the same.
template <typename Library>
const Library *open_library(const char *file, const char *symbol) {
  void *handle = dlopen(file, RTLD_LAZY);
  const auto *library = handle != nullptr ? static_cast<Library *>(dlsym(handle, symbol)) : nullptr;
  const bool is_ours = library != nullptr && std::string_view(library->release) == SFPGA_VERSION;
  return is_ours ? library : nullptr;
}

[[noreturn]] void give_up() {
  const char *problem = dlerror();
  slurm_error("fpga: cannot load our library: %s",
              problem != nullptr ? problem : "it is of another release than the plugins");
  _exit(1);
}

}  // namespace

const MainLibrary *try_main_library() noexcept {
  if (main_hooks == nullptr)
    main_hooks = open_library<MainLibrary>(PLUGIN_DIR "/libsfpga-slurm.so", "sfpga_main_library");
  return main_hooks;
}

const MainLibrary &main_library() noexcept {
  if (try_main_library() == nullptr) give_up();
  return *main_hooks;
}

const StepLibrary &step_library() noexcept {
  if (step_hooks != nullptr) return *step_hooks;
  step_hooks = open_library<StepLibrary>(PLUGIN_DIR "/libsfpga-step.so", "sfpga_step_library");
  if (step_hooks == nullptr) give_up();
  hand_over_node_setup(*step_hooks);
  return *step_hooks;
}

const MainLibrary *main_library_if_open() noexcept { return main_hooks; }
const StepLibrary *step_library_if_open() noexcept { return step_hooks; }

void note_loaded(Sibling sibling) noexcept { siblings |= 1U << static_cast<unsigned>(sibling); }

bool is_loaded(Sibling sibling) noexcept {
  return (siblings & 1U << static_cast<unsigned>(sibling)) != 0;
}

}  // namespace sfpga::slurm
