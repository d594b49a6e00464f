// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/reporter.h"

#include <slurm/slurm.h>

#include "agent/child.h"
#include "slurm/api/job_rpc.h"

namespace sfpga::reporter {
namespace {

const std::string delivered = "delivered";

}  // namespace

Status report(const NodeReport &report) {
  const std::string reply =
      TRY(ask_own_binary(option, encode_report(report), {}, std::chrono::seconds(15)));
  if (reply != delivered) return fail("{}", reply);
  return {};
}

int serve() {
  return answer_parent([](const Message &request) {
    slurm_init(nullptr);
    const Status sent = decode_report(request.text).and_then(slurm::report_to_controller);
    return sent ? delivered : sent.error().message;
  });
}

}  // namespace sfpga::reporter
