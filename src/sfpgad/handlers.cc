// SPDX-License-Identifier: GPL-2.0-or-later
// Says who may ask sfpgad for what, and hands each request to the part that serves it.
#include "sfpgad/server.h"

#include <algorithm>
#include <array>

namespace sfpga {
namespace {

enum class Who {
  root,
  // Any process of a job that has units here may ask, about that job alone. The handler finds the
  // job by the caller's cgroup.
  job,
};
enum class Files { none, designs };

struct Handler {
  const std::string &action;
  Who who;
  Files files;
  Result<AgentReply> (*serve)(Agents &, Call &);
};

Failure lacks(std::string_view what) {
  return due_to(Cause::node, fail("sfpgad knows of no {}; restart it", what));
}

template <auto serve>
Result<AgentReply> on_boards(Agents &agents, Call &call) {
  if (!agents.boards) return lacks("boards in this node");
  Result<AgentReply> reply;
  if constexpr (std::is_invocable_v<decltype(serve), NodeAgent &, Call &>) {
    reply = std::invoke(serve, *agents.boards, call);
  } else {
    reply = std::invoke(serve, agents.boards->running_jobs(), call);
  }
  if (!reply && !call.request.designs.empty()) agents.boards->remove_unowned_files();
  return reply;
}

template <auto serve>
Result<AgentReply> on_pools(Agents &agents, Call &call) {
  if (!agents.pools) return lacks("pool that this node reaches");
  return std::invoke(serve, *agents.pools, call);
}

Result<AgentReply> ping(Agents & /*agents*/, Call & /*call*/) { return AgentReply{}; }

// clang-format off
constexpr std::array<Handler, 17> handlers{{
  {action::ping,           Who::root, Files::none,    ping},
  {action::inventory,      Who::root, Files::none,    on_boards<&NodeAgent::inventory>},
  {action::health,         Who::root, Files::none,    on_boards<&NodeAgent::health>},
  {action::routine_health, Who::root, Files::none,    on_boards<&NodeAgent::health>},
  {action::exercise,       Who::root, Files::designs, on_boards<&NodeAgent::exercise>},
  {action::claim,          Who::root, Files::none,    on_boards<&NodeAgent::claim>},
  {action::prepare,        Who::root, Files::designs, on_boards<&NodeAgent::prepare>},
  {action::load_for_step,  Who::root, Files::designs, on_boards<&RunningJobs::load_for_step>},
  {action::review,         Who::root, Files::none,    on_boards<&NodeAgent::review>},
  {action::release,        Who::root, Files::none,    on_boards<&NodeAgent::release>},
  {action::prepare_slots,  Who::root, Files::designs, on_pools<&PoolAgent::prepare_slots>},
  {action::expect_leases,  Who::root, Files::none,    on_pools<&PoolAgent::expect_leases>},
  {action::describe,       Who::job,  Files::none,    on_boards<&RunningJobs::describe>},
  {action::load,           Who::job,  Files::designs, on_boards<&RunningJobs::load>},
  {action::reset,          Who::job,  Files::none,    on_boards<&RunningJobs::reset>},
  {action::run,            Who::job,  Files::none,    on_boards<&RunningJobs::run>},
  {action::rewire,         Who::job,  Files::none,    on_boards<&RunningJobs::rewire>},
}};
// clang-format on

}  // namespace

Status admit(const Caller &caller, Agents &agents) {
  if (caller.uid == 0) return {};
  if (!agents.boards) return fail("this node has no boards of its own");
  return agents.boards->check_is_in_a_job(caller);
}

Result<AgentReply> handle(Call call, Agents &agents) {
  const std::string &action = call.request.action;
  const auto *handler =
      std::ranges::find_if(handlers, [&](const Handler &row) { return row.action == action; });
  if (call.caller.uid != 0 && (handler == handlers.end() || handler->who == Who::root))
    return fail("only root may ask for {}", quote(action));
  if (handler == handlers.end()) return fail("sfpgad does not know the request {}", quote(action));
  if (handler->files == Files::none && !call.files.empty()) return fail("only a load takes files");
  return handler->serve(agents, call);
}

}  // namespace sfpga
