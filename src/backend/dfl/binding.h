// SPDX-License-Identifier: GPL-2.0-or-later
// Taking a card from dfl-pci, and giving it back. If a port is open when its card goes, the kernel
// crashes at that port's close.
#pragma once

#include "backend/backend.h"

namespace sfpga::dfl {

// Opens it with O_EXCL, which fails while any process has it open or mapped, root's too.
Result<FileDescriptor> hold(const Path &node);

// After this none of the card's ports is open, and its function must be removed or unbound.
Status vacate(const BoardContext &board);

// Unbinds and binds dfl-pci, and puts back the card's released ports and virtual functions. If it
// breaks off, the next call goes on from its record.
Status bind_again(const BoardContext &board, InUse in_use);

}  // namespace sfpga::dfl
