// SPDX-License-Identifier: GPL-2.0-or-later
#include <cstdio>
#include <cstdlib>

#include "harness.h"
#include "sfpgad/hardware/worker.h"

int main([[maybe_unused]] int argc, [[maybe_unused]] char **argv) try {
#ifndef CORE_ONLY
  // The agent under test runs this binary again for each operation on a board.
  if (argc == 2 && argv[1] == sfpga::worker::option) return sfpga::worker::serve();
#endif
  return sfpga::test::run_all();
} catch (const std::exception &problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return EXIT_FAILURE;
}
