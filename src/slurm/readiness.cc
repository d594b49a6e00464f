// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/readiness.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "records/json.h"
#include "util/document.h"

namespace sfpga::slurm {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Readiness, agent_dir, channel, units, error, given,
                                                channel_devices, has_ports, remote, pool_agent_dir,
                                                own_cgroup, unprepared)

constexpr unsigned readiness_version = 1;

namespace {

// Writes in place, since the lock and the waiting tasks' descriptors belong to this very file.
Status overwrite(int file, const Readiness &readiness) {
  const std::string text = encode_document(readiness_version, readiness);
  const auto size = static_cast<off_t>(text.size());
  if (pwrite(file, text.data(), text.size(), 0) != size || ftruncate(file, size) != 0) {
    return fail_errno("cannot record the job's FPGAs in SlurmdSpoolDir");
  }
  return {};
}

}  // namespace

Readiness bare_readiness(const Allocation &allocation, const std::string &node,
                         const NodeSetup &setup) {
  Readiness readiness;
  if (expects_units(allocation, node, setup)) readiness.agent_dir = setup.agent_dir;
  if (!allocation.remote.empty()) readiness.pool_agent_dir = setup.pool_agent_dir;
  readiness.remote.pool = allocation.remote.pool;
  readiness.remote.slots = allocation.remote.slots;
  readiness.channel = allocation.channel;
  readiness.given = allocation.units_on(node);
  readiness.channel_devices = allocation.channel_devices;
  readiness.has_ports = !allocation.network.units_on(node).empty();
  return readiness;
}

Path readiness_file(std::uint32_t job_id) { return spool_dir() / std::to_string(job_id); }
Path batch_mark(std::uint32_t job_id) { return spool_dir() / fmt::format("{}.batch", job_id); }

void remove_job_files(std::uint32_t job_id) {
  unlink(readiness_file(job_id).c_str());
  unlink(batch_mark(job_id).c_str());
}

Result<FileDescriptor> create_readiness(const Path &file, const Readiness &interim) {
  TRY(make_directories(file.parent_path(), 0700));
  FileDescriptor created = TRY(open_file(file, O_RDWR | O_CREAT | O_EXCL, 0600));
  if (flock(created.get(), LOCK_EX | LOCK_NB) != 0)
    return fail_errno("cannot lock {}", file.native());
  TRY(overwrite(created.get(), interim));
  return created;
}

Status settle_readiness(int file, const Readiness &readiness) {
  Status written = overwrite(file, readiness);
  flock(file, LOCK_UN);
  return written;
}

Result<Readiness> await_readiness(int file) {
  if (TEMP_FAILURE_RETRY(flock(file, LOCK_SH)) != 0) return fail_errno("cannot wait for the FPGAs");
  return read_readiness(file);
}

// A step's tasks share one descriptor, so its offset is not used.
Result<Readiness> read_readiness(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0) return fail_errno("cannot examine the record of the job's FPGAs");
  std::string text(static_cast<std::size_t>(status.st_size), '\0');
  if (pread(file, text.data(), text.size(), 0) != status.st_size) {
    return fail_errno("cannot read the record of the job's FPGAs");
  }
  return decode_document<Readiness>("the record of the job's FPGAs", readiness_version, text);
}

ReadinessSoFar readiness_so_far(int file) {
  if (flock(file, LOCK_SH | LOCK_NB) == 0) return {read_readiness(file), true};
  if (auto interim = read_readiness(file)) return {std::move(interim), false};
  return {await_readiness(file), true};
}

}  // namespace sfpga::slurm
