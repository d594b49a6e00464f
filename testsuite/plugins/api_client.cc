// SPDX-License-Identifier: GPL-2.0-or-later
// For tests only: submits the script on its standard input as slurmrestd and DRMAA do, through
// Slurm's API and with no SPANK plugin.
//   api_client TRES-PER-NODE
#include <slurm/slurm.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <iterator>
#include <string>

int main(int argc, char **argv) try {
  if (argc != 2) return 2;
  std::string script(std::istreambuf_iterator<char>(std::cin), {});
  std::string folder = std::filesystem::current_path();
  slurm_init(nullptr);
  job_desc_msg_t job;
  slurm_init_job_desc_msg(&job);
  job.script = script.data();
  job.work_dir = folder.data();
  job.tres_per_node = argv[1];
  job.environment = environ;
  while (environ[job.env_size] != nullptr) ++job.env_size;
  submit_response_msg_t *reply = nullptr;
  if (slurm_submit_batch_job(&job, &reply) != SLURM_SUCCESS) return 1;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
  std::cout << reply->step_id.job_id << '\n';
#else
  std::cout << reply->job_id << '\n';
#endif
  return 0;
} catch (const std::exception &problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
