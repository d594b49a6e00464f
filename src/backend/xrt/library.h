// SPDX-License-Identifier: GPL-2.0-or-later
// A card opened through libxrt, which is loaded at run time. That library can end its process, and
// this class changes the process's environment and output, so it is only for run_in_child().
#pragma once

#include "backend/backend.h"

namespace sfpga::xrt {

class Device {
 public:
  static Result<std::unique_ptr<Device>> open(const BoardContext &context);
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  ~Device();

  Status load(const OpenImage &image);
  // As the library remembers it.
  Result<std::string> loaded_uuid();
  // The card is offline for a while afterwards.
  Status reset();
  Status write_zeros(const MemoryBank &bank);

 private:
  Device() = default;

  template <typename Function>
  Result<Function *> function(void *library, const char *name) const;
  Result<void *> low_level_handle() const;
  Failure refusal(std::string_view what) const;

  void *api_ = nullptr;
  void *shim_ = nullptr;
  void *handle_ = nullptr;
  FileDescriptor messages_;
};

}  // namespace sfpga::xrt
