// SPDX-License-Identifier: GPL-2.0-or-later
// use_port NODE [COMMAND...]: opens a DFL port for itself alone, as OPAE does, and prints the id
// that the design shows in its registers. It then becomes COMMAND, which keeps the port open.
#include <fcntl.h>
#include <linux/fpga-dfl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>

namespace {

int complain(const char *subject) {
  std::perror(subject);
  return 1;
}

}  // namespace

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  const int port = open(argv[1], O_RDWR | O_EXCL);
  dfl_fpga_port_region_info region{};
  region.argsz = sizeof region;
  region.index = DFL_PORT_REGION_INDEX_AFU;
  if (port < 0 || ioctl(port, DFL_FPGA_PORT_GET_REGION_INFO, &region) != 0)
    return complain(argv[1]);
  void *mapping =
      mmap(nullptr, region.size, PROT_READ, MAP_SHARED, port, static_cast<off_t>(region.offset));
  if (mapping == MAP_FAILED) return complain("mmap");
  const auto *registers = static_cast<volatile std::uint64_t *>(mapping);
  std::printf("%016" PRIx64 "%016" PRIx64 "\n", registers[2], registers[1]);
  std::fflush(stdout);
  if (argc == 2) return 0;
  execvp(argv[2], argv + 2);
  return complain(argv[2]);
}
