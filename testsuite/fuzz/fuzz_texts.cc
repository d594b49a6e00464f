// SPDX-License-Identifier: GPL-2.0-or-later
// For libFuzzer: job info, fpga.yaml, links, a job's options or the protocol of sfpgad, by the name
// that it is run under.
#include <cerrno>
#include <cstdlib>

#include "slurm/api/site_files.h"
#include "text_parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  using namespace sfpga::test;
  static const std::string target = program_invocation_short_name;
  const std::string_view text(reinterpret_cast<const char *>(data), size);
  const bool survives = target == "config"
                            ? survives_as_config(text, sfpga::slurm::expand_host_list)
                        : target == "links"    ? survives_as_links(text)
                        : target == "options"  ? survives_as_option(text)
                        : target == "protocol" ? survives_as_message(text)
                                               : survives_as_job_info(text);
  if (!survives) std::abort();
  return 0;
}
