// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/roll_call.h"

#include "slurm/guard.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

// This is far more than slurmd and sfpgad take to end a job.
constexpr unsigned time_to_end_jobs_s = 5;

Path running_mark() { return Path(text_of(slurm_conf.state_save_location)) / "fpga_running"; }

bool should_answer(const node_record_t &node) {
  constexpr std::uint32_t away = NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN |
                                 NODE_STATE_POWERING_UP | NODE_STATE_REBOOT_ISSUED;
  return !IS_NODE_DOWN((&node)) && !IS_NODE_FUTURE((&node)) && (node.node_state & away) == 0;
}

// A job that is cancelled while it is pending counts as started then.
bool has_any_job_come_and_gone(time_t since) {
  return std::ranges::any_of(items_of<job_record_t>(job_list), [since](const job_record_t *job) {
    return IS_JOB_FINISHED(job) && job->start_time >= since;
  });
}

}  // namespace

void RollCall::note_start() {
  const std::string mark = read_file(running_mark()).value_or("");
  began_ = static_cast<time_t>(parse_unsigned(mark).value_or(time(nullptr)));
  silent_.clear();
  enter(path_exists(running_mark()) ? Phase::due : Phase::over, 0);
  if (is_on())
    log_info("the last slurmctld was killed, so FPGA jobs wait for the nodes to register");
  write_mark();
}

// While the call is on, the mark tells the next slurmctld since when.
void RollCall::write_mark() const {
  const Status written = replace_file(running_mark(), is_on() ? std::to_string(began_) : "", 0600,
                                      Durability::on_disk);
  if (!written) log_error(written.error().message);
}

void RollCall::note_stop() const {
  if (!is_on()) unlink(running_mark().c_str());
}

// Slurm's next ping asks each node without a boot time to register, which sets that time.
void RollCall::call_nodes() {
  const std::set<std::string> absent = std::exchange(silent_, {});
  answered_.clear();
  for (int index = 0; node_record_t *node = next_node(&index); ++index) {
    if (!should_answer(*node) || absent.contains(node->name)) continue;
    node->boot_time = 0;
    silent_.insert(node->name);
  }
  ping_nodes_now = true;
}

bool RollCall::have_all_answered() {
  std::erase_if(silent_, [this](const std::string &name) {
    const node_record_t *node = node_named(name);
    const bool has_answered = node == nullptr || node->boot_time != 0;
    if (has_answered) answered_.insert(name);
    return has_answered;
  });
  return silent_.empty();
}

void RollCall::enter(Phase phase, unsigned seconds) {
  phase_ = phase;
  phase_end_ = Clock::now() + std::chrono::seconds(seconds);
  if (phase == Phase::first_call || phase == Phase::second_call) call_nodes();
}

bool RollCall::advance() {
  const Phase phase = phase_;
  const bool is_calling = phase == Phase::first_call || phase == Phase::second_call;
  if (!(is_calling && have_all_answered()) && Clock::now() < phase_end_) return false;
  const unsigned time_to_answer_s = 3U * slurm_conf.msg_timeout;
  switch (phase) {
    case Phase::due: enter(Phase::first_call, time_to_answer_s); break;
    case Phase::first_call:
      if (has_any_job_come_and_gone(began_)) {
        enter(Phase::awaiting_second_call, slurm_conf.msg_timeout + 1U);
      } else {
        enter(Phase::ending_jobs, time_to_end_jobs_s);
      }
      break;
    case Phase::awaiting_second_call: enter(Phase::second_call, time_to_answer_s); break;
    case Phase::second_call:
      enter(Phase::ending_jobs, slurm_conf.kill_wait + time_to_end_jobs_s);
      break;
    case Phase::ending_jobs:
      phase_ = Phase::over;
      write_mark();
      return true;
    case Phase::over: break;
  }
  return false;
}

}  // namespace sfpga::slurm
