// SPDX-License-Identifier: GPL-2.0-or-later
// Files that record work which was begun on a card and not seen to succeed. They last until a boot.
//
// The driver counts how often a port was disabled, and a load or a reset that fails leaves that
// count above 0. The port then stays in reset whatever is done to it, until dfl-pci is bound again.
// On some cards nothing in sysfs shows this. So a worker writes the port's record before each such
// call and empties it after a success, and holds its lock meanwhile. A record that has text and no
// lock tells of a call that failed or was killed.
#pragma once

#include "backend/backend.h"
#include "util/file.h"

namespace sfpga::dfl {

Path port_record(const BoardContext &board, Part port);
// This record covers binding the driver again, which takes several steps.
Path binding_record(const BoardContext &board);
// This record tells how much of the kernel's log is about earlier bindings.
Path log_record(const BoardContext &board);

class Record {
 public:
  // Locks the record for work on the card. It waits for probes to end.
  static Result<Record> take(const Path &file);
  // Reads the record for a probe. No work begins while it lives. Without a folder it is empty.
  static Record look(const Path &file);

  bool is_under_way() const { return is_under_way_; }
  // Gives the text of work that failed or was killed, and "" while work is under way.
  const std::string &unfinished() const { return unfinished_; }

  Status begin(const std::string &text);
  Status finish() { return begin(""); }

 private:
  Path path_;
  FileDescriptor file_;
  bool is_under_way_ = false;
  std::string unfinished_;
};

// Empties the ports' records. Call it once the driver has forgotten the card.
Status finish_port_records(const BoardContext &board);

}  // namespace sfpga::dfl
