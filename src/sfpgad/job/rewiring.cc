// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/rewiring.h"

#include "protocol/request.h"
#include "sfpgad/log.h"

namespace sfpga {

Result<bool> rewire(const Strings &words, JobState state, JobTable &jobs, NodeChannels &channels) {
  const auto token = words.size() == 3 ? parse_unsigned(words[1]) : std::nullopt;
  if (!token ||
      !contains(Strings{rewiring::check, rewiring::disconnect, rewiring::connect}, words[0]))
    return fail("the request is damaged");
  if (state.network.members.empty()) return fail("the job has no ports that a fabric can link");
  const std::string &phase = words[0];
  Network wanted = state.network;
  wanted.spec = words[2];
  TRY(wanted.links());
  if (phase == rewiring::check) return true;
  // Otherwise two could each succeed, and leave some nodes wired one way and some the other.
  if (*token < state.rewiring) return false;
  state.rewiring = *token;
  if (phase == rewiring::disconnect) {
    TRY(channels.disconnect(state.job));
    wanted.spec = no_links;
  }
  // Before it is connected, so that an agent that has restarted knows what may be half made.
  state.network = wanted;
  TRY(jobs.save(state));
  if (phase == rewiring::disconnect) return true;
  TRY(channels.connect(state.job, wanted.spec));
  log_line("job {}: rewired to {}", state.job.id, quote(wanted.spec));
  return true;
}

}  // namespace sfpga
