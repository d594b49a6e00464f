// SPDX-License-Identifier: GPL-2.0-or-later
// A card opened through libxrt, which is loaded at run time. That library can end its process, and
// this class changes the process's environment and output, so it is only for run_in_child().
#pragma once

#include "backend/backend.h"

namespace sfpga::xrt {

class Device {
 public:
  // `driver` is the release of xocl, or nothing in noop mode.
  static Result<std::unique_ptr<Device>> open(const BoardContext &context,
                                              std::optional<unsigned> driver);
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  ~Device();

  Status load(const OpenImage &image);
  // Gives the uuid that the library remembers.
  Result<std::string> loaded_uuid();

 private:
  Device() = default;

  template <typename Function>
  Result<Function *> function(const char *name) const;
  Failure refusal(std::string_view what) const;

  void *api_ = nullptr;
  void *handle_ = nullptr;
  FileDescriptor messages_;
};

}  // namespace sfpga::xrt
