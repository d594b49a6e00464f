// SPDX-License-Identifier: GPL-2.0-or-later
// Drives the sandbox's emulated boards, which run no logic. doc/sandbox.md describes their files.
#pragma once

#include "backend/backend.h"
#include "core/file.h"

namespace sfpga {

class Emulator : public Backend {
 public:
  Emulator(std::string node, Board board) : node_(std::move(node)), board_(std::move(board)) {}

  Result<BoardDevices> devices() override;
  Status load(Part part, int file, const std::string &label) override;
  Status blank(Part part) override;
  Status reset(Part part) override;
  Status scrub(Part part) override;

 private:
  Path function_dir(const std::string &function) const;
  Path part_dir(Part part) const;
  Result<DeviceNode> device(const Path &dir, const std::string &name) const;
  // `part` and, for the whole board, its regions.
  std::vector<Path> covered_dirs(Part part) const;
  std::string fault(Part part) const;
  Status log_event(Part part, const std::string &event) const;

  std::string node_;
  Board board_;
};

}  // namespace sfpga
