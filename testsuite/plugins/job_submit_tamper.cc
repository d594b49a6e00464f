// SPDX-License-Identifier: GPL-2.0-or-later
// job_submit/tamper, for tests only: spoils slurmctld's books as a fault in Slurm or in our plugins
// might. A job named tamper-free makes every FPGA count as free, and tamper-busy as taken. The name
// throw has a hook throw, and "note KEY=VALUE..." leaves those notes on the job. With take-licences
// or return-licences, Slurm takes or returns the job's licences once too often.
#include <numeric>
#include <sstream>

#include "slurm/guard.h"
#include "slurm/opaque.h"
#include "slurm/slurmctld/gres/node_gres.h"
#include "slurm/slurmctld/jobs/job_notes.h"

SFPGA_PLUGIN("Spoils the FPGA books", "job_submit/tamper");

extern "C" int job_submit(job_desc_msg_t * /*desc*/, std::uint32_t /*uid*/, char ** /*message*/) {
  return SLURM_SUCCESS;
}

// An update, unlike a submission, runs under the node write lock.
extern "C" int job_modify(job_desc_msg_t *desc, job_record *job, std::uint32_t /*uid*/,
                          char ** /*message*/) {
  const std::string name = sfpga::slurm::text_of(desc->name);
  if (name == "throw")
    return sfpga::slurm::guarded_status([] { throw std::runtime_error("thrown in a hook"); });
  std::istringstream notes(name.starts_with("note ") ? name.substr(5) : "");
  for (std::string note; notes >> note;)
    sfpga::slurm::set_spank_variable(job->spank_job_env, job->spank_job_env_size,
                                     note.substr(0, note.find('=')),
                                     note.substr(note.find('=') + 1));
  if (name == "take-licences") license_job_get(job, true);
  if (name == "return-licences") license_job_return(job);
  if (!name.starts_with("tamper-")) return SLURM_SUCCESS;
  for (int i = 0; node_record_t *node = next_node(&i); ++i) {
    auto gres = sfpga::slurm::NodeGres::of(*node);
    if (!gres) continue;
    sfpga::Bits bits(name == "tamper-busy" ? gres->bit_count() : 0);
    std::iota(bits.begin(), bits.end(), 0);
    gres->set_allocated(bits, {});
  }
  return SLURM_SUCCESS;
}
