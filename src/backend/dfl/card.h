// SPDX-License-Identifier: GPL-2.0-or-later
// One DFL card in sysfs. The numbers in its folders' names are unrelated counters, which change.
#pragma once

#include "backend/backend.h"

namespace sfpga::dfl {

struct Port {
  Path dir;
  DeviceNode node;
  std::string function;  // The PCI address of the card or of a virtual function.
};

struct Card {
  Path fme;  // The management engine, which loads the ports.
  DeviceNode fme_device;
  std::map<Part, Port> ports;  // The key is the id by which the engine knows the port.
  std::vector<Path> other_functions;
  std::string error;  // Why the registers cannot be read. The ports are then merely counted.
};

// Gives an empty path if the function has no management engine.
Path engine_folder(const Path &function);
std::vector<Path> port_folders(const Path &function);

Result<Card> read_card(const HostDirs &host, const std::string &address);
Result<BoardDevices> read_devices(const Card &card, const Board &board);
// Fails, and names the module, if the card lacks a driver that a load needs.
Status read_shell(const Card &card, ShellFacts &shell);
Status check_suits(const Card &card, const Model &model);

bool has_memory_without_driver(const Card &card);
// Gives the files that clear the card's memories. Fails unless each memory has one.
Result<std::vector<Path>> memory_clear_files(const Card &card);
// Gives the engine's status of its last load.
std::string load_status(const Card &card);

// Opens a device with O_EXCL, which fails while any process has it open or mapped, root's too.
Result<FileDescriptor> open_exclusively(const Path &node);

// Releases the card's ports. None is open afterwards, and the card must be removed or unbound.
Status vacate(const BoardContext &board);

// Unbinds and binds dfl-pci, and restores the card's released ports and virtual functions. If it
// breaks off, the next call goes on from its record.
Status bind_again(const BoardContext &board, InUse in_use);

}  // namespace sfpga::dfl
