// SPDX-License-Identifier: GPL-2.0-or-later
// One DFL card: its folders in sysfs (card.cc), its faults (faults.cc) and its driver (binding.cc).
// The numbers in its folders' names are unrelated counters, which change.
#pragma once

#include "backend/backend.h"
#include "backend/dfl/record.h"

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

// Tells whether the board's owner has released a port, as whoever has the engine can.
bool has_lost_a_port(const Card &card, const Model &model);
bool has_memory_without_driver(const Card &card);
// Gives the files that clear the card's memories. Fails unless each memory has one.
Result<std::vector<Path>> memory_clear_files(const Card &card);
// Gives the engine's status of its last load.
std::string load_status(const Card &card);

// Reads the card's loaded designs, faults and sensors.
Result<BoardState> read_state(const BoardContext &board);

// Gives the reason why the port is in reset for good, or "".
std::string why_held_in_reset(const BoardContext &board, Part id, const Port &port, Record &record);
// Gives the reason why the port's clock is stopped, or "".
std::string why_stopped(Part id, const Port &port);

// Marks the missed resets in the kernel's log as old. Call it once the driver has let the ports go.
Status forget_missed_resets(const BoardContext &board);

// Opens a device with O_EXCL, which fails while any process has it open or mapped, root's too.
Result<FileDescriptor> open_exclusively(const Path &node);

// Releases the card's ports. None is open afterwards, and the card must be removed or unbound.
Status vacate(const BoardContext &board);

// Unbinds and binds dfl-pci, and restores the card's released ports and virtual functions. If it
// breaks off, the next call goes on from its record.
Status bind_again(const BoardContext &board, InUse in_use);

}  // namespace sfpga::dfl
