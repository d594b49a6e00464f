// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/roll_call.h"

#include <fcntl.h>

#include "slurm/guard.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

// This is far more than slurmd and sfpgad take to end a job.
constexpr std::chrono::seconds time_to_end_jobs(5);

Path running_mark() { return Path(text_of(slurm_conf.state_save_location)) / "fpga_running"; }

bool should_answer(const node_record_t &node) {
  constexpr std::uint32_t away = NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN |
                                 NODE_STATE_POWERING_UP | NODE_STATE_REBOOT_ISSUED;
  return !IS_NODE_DOWN((&node)) && !IS_NODE_FUTURE((&node)) && (node.node_state & away) == 0;
}

}  // namespace

void RollCall::note_start() {
  phase_ = Phase::due;
  silent_.clear();
  calls_left_ = path_exists(running_mark()) ? 2 : 0;
  if (is_on())
    log_info("the last slurmctld was killed, so FPGA jobs wait for the nodes to register");
  if (const auto mark = open_file(running_mark(), O_WRONLY | O_CREAT, 0600); !mark)
    log_error(mark.error().message);
}

void RollCall::note_stop() const {
  if (!is_on()) unlink(running_mark().c_str());
}

// Slurm's next ping asks each node without a boot time to register, which sets that time.
void RollCall::call_nodes() {
  const std::set<std::string> absent = std::exchange(silent_, {});
  for (int index = 0; node_record_t *node = next_node(&index); ++index) {
    if (!should_answer(*node) || absent.contains(node->name)) continue;
    node->boot_time = 0;
    silent_.insert(node->name);
  }
  ping_nodes_now = true;
}

bool RollCall::advance() {
  if (!is_on()) return false;
  const std::chrono::seconds message_timeout(slurm_conf.msg_timeout);
  const auto now = Clock::now();
  if (phase_ == Phase::pausing && now >= phase_end_) {
    if (--calls_left_ == 0) return true;
    phase_ = Phase::due;
  }
  if (phase_ == Phase::due) {
    call_nodes();
    phase_ = Phase::calling;
    phase_end_ = now + 3 * message_timeout;
  } else if (phase_ == Phase::calling) {
    std::erase_if(silent_, [](const std::string &name) {
      const node_record_t *node = node_named(name);
      return node == nullptr || node->boot_time != 0;
    });
    if (silent_.empty() || now >= phase_end_) {
      phase_ = Phase::pausing;
      phase_end_ = now + (calls_left_ > 1 ? message_timeout : time_to_end_jobs);
    }
  }
  return false;
}

}  // namespace sfpga::slurm
