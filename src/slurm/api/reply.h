// SPDX-License-Identifier: GPL-2.0-or-later
// Asks slurmctld, and owns its reply.
#pragma once

#include <slurm/slurm_errno.h>

#include <memory>
#include <span>

#include "slurm/compat/public.h"
#include "util/result.h"

namespace sfpga::slurm {

template <typename T>
using Reply = std::unique_ptr<T, void (*)(T *)>;

// `load` fills in a reply that `release` frees.
template <typename T, typename Load>
Result<Reply<T>> ask(std::string_view what, void (*release)(T *), Load load) {
  T *reply = nullptr;
  if (load(&reply) == SLURM_SUCCESS) return Reply<T>(reply, release);
  const int code = errno;
  return fail("cannot get {} from slurmctld: {}{}", what, slurm_strerror(code),
              code == ESLURM_ACCESS_DENIED ? "; the site's PrivateData keeps that from you" : "");
}

// The id of an array or a heterogeneous job brings all its members.
inline Result<Reply<job_info_msg_t>> ask_for_job(std::uint32_t id, std::uint16_t flags) {
  return ask(fmt::format("job {}", id), slurm_free_job_info_msg,
             [&](job_info_msg_t **out) { return load_job_info(out, id, flags); });
}

// Gives what `read` makes of that one job.
template <typename Read>
auto read_job(std::uint32_t id, std::uint16_t flags, Read read) -> decltype(read(job_info_t{})) {
  const auto reply = TRY(ask_for_job(id, flags));
  for (const job_info_t &job : std::span(reply->job_array, reply->record_count)) {
    if (id_of(job) == id) return read(job);
  }
  return fail("slurmctld knows no job {}", id);
}

}  // namespace sfpga::slurm
