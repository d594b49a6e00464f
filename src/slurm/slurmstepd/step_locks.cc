// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/step_locks.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/clock.h"

namespace sfpga::slurm {
namespace {

bool set_lock(int file, int command, short type, off_t start, off_t length) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_start = start;
  lock.l_len = length;
  return TEMP_FAILURE_RETRY(fcntl(file, command, &lock)) == 0;
}

off_t byte_of(const Unit &unit) {
  return static_cast<off_t>(unit.board) * (most_regions + 1) + unit.part + 1;
}

}  // namespace

Status share_units(int file, const std::vector<Unit> &units) {
  for (const Unit &unit : units) {
    if (!set_lock(file, F_OFD_SETLKW, F_RDLCK, byte_of(unit), 1))
      return fail_errno("cannot wait for a load into {}", unit.name);
  }
  return {};
}

Status hold_units(int file, const std::vector<Unit> &units) {
  // To wait for a step that runs would never end if this one was started from within it. This is
  // only for a step that Slurm has given up, and whose slurmstepd is on its way out.
  const auto give_up = Clock::now() + std::chrono::seconds(2);
  for (const Unit &unit : units) {
    while (!set_lock(file, F_OFD_SETLK, F_WRLCK, byte_of(unit), 1)) {
      if (Clock::now() < give_up && pause_for(std::chrono::milliseconds(20), {})) continue;
      release_units(file);
      return fail(
          "another step of the job runs on {}, so no design is loaded there; without --overlap, "
          "Slurm lets a step wait for units of its own",
          unit.name);
    }
  }
  return {};
}

void release_units(int file) { set_lock(file, F_OFD_SETLK, F_UNLCK, 0, 0); }

}  // namespace sfpga::slurm
