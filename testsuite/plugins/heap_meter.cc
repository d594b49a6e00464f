// SPDX-License-Identifier: GPL-2.0-or-later
// For tests and benchmarks, preloaded into slurmctld: tells each reader of the FIFO that
// $SFPGA_HEAP_FIFO names how many bytes malloc has handed out.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

void *answer_readers(void *fifo) {
  for (;;) {
    const int reader = open(static_cast<const char *>(fifo), O_WRONLY | O_CLOEXEC);
    if (reader < 0) return nullptr;
    const struct mallinfo2 heap = mallinfo2();
    dprintf(reader, "%zu\n", heap.uordblks + heap.hblkhd);
    close(reader);
  }
}

[[gnu::constructor]] void start_meter() {
  char *fifo = std::getenv("SFPGA_HEAP_FIFO");
  if (fifo == nullptr || std::strcmp(program_invocation_short_name, "slurmctld") != 0) return;
  unsetenv("SFPGA_HEAP_FIFO");  // slurmscriptd is the same program.
  // The thread must take none of the daemon's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread = 0;
  if (pthread_create(&thread, nullptr, answer_readers, fifo) != 0) std::abort();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace
