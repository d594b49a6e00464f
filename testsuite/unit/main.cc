// SPDX-License-Identifier: GPL-2.0-or-later
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include "harness.h"
#include "process/program.h"
#include "sfpgad/hardware/worker.h"
#include "sfpgad/hardware/worker_pool.h"

#ifndef CORE_ONLY
// For worker_pool_test.cc. Any request but these two words is for the shell.
static sfpga::WorkerAnswer answer_with_own_id(const sfpga::Message &request) {
  const bool has_failed =
      request.text == "fail" ||
      (request.text != "work" && !sfpga::run_program({"/bin/sh", "-c", "cd \"$0\"; " + request.text,
                                                      std::filesystem::current_path()}));
  return {std::to_string(getpid()), has_failed};
}
#endif

int main([[maybe_unused]] int argc, [[maybe_unused]] char **argv) try {
#ifndef CORE_ONLY
  // The agent under test runs this binary again for each operation on a board.
  if (argc == 2 && argv[1] == sfpga::worker::option) return sfpga::worker::serve();
  if (argc == 2 && argv[1] == std::string_view("--test-worker"))
    return sfpga::serve_pool(answer_with_own_id);
#endif
  return sfpga::test::run_all();
} catch (const std::exception &problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return EXIT_FAILURE;
}
