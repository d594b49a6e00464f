// SPDX-License-Identifier: GPL-2.0-or-later
// One DFL card in sysfs. The numbers in its folders' names are unrelated counters, which change.
#pragma once

#include "backend/backend.h"

namespace sfpga::dfl {

struct Port {
  Path dir;
  DeviceNode node;
  std::string function;  // Its PCI address: the card's, or a virtual function's.
};

struct Card {
  Path fme;  // The management engine, which loads the ports.
  DeviceNode fme_device;
  std::map<Part, Port> ports;  // By the id that the engine knows them by.
  std::vector<Path> other_functions;
  std::string error;  // Why its registers cannot be read. Its ports are then merely counted.
};

// Empty if the function has none.
Path engine_folder(const Path &function);
std::vector<Path> port_folders(const Path &function);

Result<Card> read_card(const HostDirs &host, const std::string &address);
Result<BoardDevices> read_devices(const Card &card, const Board &board);
// Fails, and names the module, if the card lacks a driver that a load needs.
Status read_shell(const Card &card, ShellFacts &shell);
Status check_suits(const Card &card, const Model &model);

bool has_memory_without_driver(const Card &card);
// The file that clears each of the card's memories. Fails unless it has one for each.
Result<std::vector<Path>> memory_clear_files(const Card &card);
// What the engine says of its last load.
std::string load_status(const Card &card);

// Opens it with O_EXCL, which fails while any process has it open or mapped, root's too.
Result<FileDescriptor> open_exclusively(const Path &node);

// After this none of the card's ports is open, and its function must be removed or unbound.
Status vacate(const BoardContext &board);

// Unbinds and binds dfl-pci, and puts back the card's released ports and virtual functions. If it
// breaks off, the next call goes on from its record.
Status bind_again(const BoardContext &board, InUse in_use);

}  // namespace sfpga::dfl
