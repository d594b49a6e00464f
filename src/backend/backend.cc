// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/backend.h"

#include "backend/command/command.h"
#include "backend/coyote/coyote.h"
#include "backend/dfl/dfl.h"
#include "backend/emulator/emulator.h"
#include "backend/fpga_manager/fpga_manager.h"
#include "backend/xrt/xrt.h"

namespace sfpga {

Strings BoardState::faults_of(Part part) const {
  Strings texts;
  for (const Fault &fault : faults) {
    if (parts_overlap(fault.part, part)) texts.push_back(fault.text);
  }
  return texts;
}

std::unique_ptr<Backend> make_backend(BoardContext context) {
  const std::string kind = context.board.model.backend;
  if (kind == backend_name::dfl) return make_dfl(std::move(context));
  if (kind == backend_name::xrt) return make_xrt(std::move(context));
  if (kind == backend_name::fpga_manager) return make_fpga_manager(std::move(context));
  if (kind == backend_name::coyote) return make_coyote(std::move(context));
  if (kind == backend_name::command) return make_command(std::move(context));
  if (kind == backend_name::emulator) return make_emulator(std::move(context));
  throw std::logic_error("the back end " + quote(kind) + " is not built in");
}

}  // namespace sfpga
