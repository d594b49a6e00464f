// SPDX-License-Identifier: GPL-2.0-or-later
// The agent with its real workers, on an emulated board of two regions. So that this needs no root,
// each device node is a link to /dev/null, which no test here denies to anything.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "bitstream/digest.h"
#include "bitstream/resolve.h"
#include "fixtures.h"
#include "sfpgad/server.h"

namespace sfpga::test {
namespace {

Path board_dir() { return "hw/n1/0000:3b:00.0"; }

Config emulated_node() {
  std::filesystem::create_directories("dev/n1");
  for (const char *function : {"board", "mgmt", "region0", "region1"}) {
    write_file(board_dir() / function / "dev", "1:3\n");
    write_file(board_dir() / function / "memory", "left by a job");
  }
  for (const char *name : {"b0", "b0mgmt", "b0r0", "b0r1"}) {
    std::filesystem::create_symlink("/dev/null", Path("dev/n1") / name);
  }
  write_file("run/n1/inventory", "");
  write_file("fft.rbf", "the fft design");
  return value_of(parse(fmt::format(R"(
    version: 1
    run_dir: {0}/run
    state_dir: {0}/state
    models:
      m: {{backend: emulator, regions: 2, load_timeout: 2,
           emulator: {{hardware_dir: {0}/hw, device_dir: {0}/dev}}}}
    nodes: [{{names: n1, boards: [{{model: m, address: "3b:00.0"}}]}}]
    catalog: {{fft: {0}/fft.rbf}})",
                                    std::filesystem::current_path().native())));
}

Allocation allocation_of(std::uint32_t job, const Strings &units) {
  return {.job = {job, 1}, .units = {{"n1", units}}};
}

class TestNode {
 public:
  TestNode() { restart(); }

  void restart() {
    extra_thread_ = {};
    agents_.boards.emplace(
        "n1", config_, [this] { return config_; }, [](const NodeReport &) { return Status{}; },
        extra_writer_);
    value_of(agents_.boards->start());
    extra_thread_ = extra_writer_.start(agents_.boards->extra_sources());
  }

  Result<AgentReply> ask(const AgentRequest &request, uid_t caller = 0) {
    return handle({request, {}, {getpid(), caller}}, agents_);
  }

  Designs resolve(std::string_view option) const {
    return value_of(resolve_designs(option, config_));
  }

  Result<AgentReply> prepare(std::uint32_t job, const Strings &units, const Designs &designs = {},
                             pid_t extern_step = getpid()) {
    std::vector<FileDescriptor> files;
    for (const std::string &path : user_files(designs))
      files.push_back(value_of(open_regular_file(path)));
    return handle({AgentRequest::prepare(allocation_of(job, units), "n1", getuid(), designs),
                   std::move(files),
                   {extern_step, 0}},
                  agents_);
  }

  bool is_busy_for(std::uint32_t job, const Strings &units) {
    return value_of(ask(AgentRequest::claim(allocation_of(job, units), "n1", 0))).busy;
  }

  // Tries to recover, and gives the units that stay unhealthy.
  Strings unhealthy() {
    Strings units;
    const auto reply = ask(AgentRequest::health(false));
    for (const Outage &fault : value_of(reply).faults) units.push_back(fault.unit);
    return units;
  }

  void release(std::uint32_t job) { value_of(ask(AgentRequest::release(job))); }

 private:
  Config config_ = emulated_node();
  ExtraWriter extra_writer_{[](const ExtraUpdate &) { return NodeRecord{}; }};
  Agents agents_;
  std::jthread extra_thread_;
};

// What the emulated hardware logged, without the times and the node.
std::string events() {
  Strings found;
  for (const std::string &line : split(read_file("hw/events.log").value_or(""), "\n")) {
    if (!line.empty()) found.push_back(line.substr(line.find(" b0") + 1));
  }
  return join(found, "; ");
}

std::string cleaning(const std::string &unit) {
  return fmt::format("{0} blank; {0} reset; {0} scrub", unit);
}

}  // namespace

TEST(each_unit_gets_its_own_design_from_a_stored_copy) {
  TestNode node;
  write_file("my.rbf", "my design");
  const auto reply = value_of(node.prepare(1, {"b0r0", "b0r1"}, node.resolve("fft,my.rbf")));
  expect_eq(events(),
            cleaning("b0r0") + "; " + cleaning("b0r1") + "; b0r0 load fft; b0r1 load my.rbf");
  write_file("my.rbf", "rebuilt");
  expect_eq(value_of(read_file(reply.units.at(1).bitstreams.at(0))), "my design");
  node.release(1);
  expect(!path_exists(reply.units.at(1).bitstreams.at(0)));
}

TEST(a_file_that_changed_since_submission_is_not_loaded) {
  TestNode node;
  write_file("my.rbf", "my design");
  const Designs designs = node.resolve("my.rbf");
  write_file("my.rbf", "rebuilt");
  expect_error(node.prepare(1, {"b0"}, designs), "has changed since the job was submitted");
  expect_eq(events(), "");
}

TEST(a_tenant_after_a_board_job_finds_the_whole_board_cleaned) {
  TestNode node;
  value_of(node.prepare(1, {"b0"}));
  write_file(board_dir() / "region1/memory", "secret");
  node.release(1);
  value_of(node.prepare(2, {"b0r1"}));
  expect_eq(events(), cleaning("b0") + "; " + cleaning("b0"));
  expect(!value_of(read_file(board_dir() / "region1/memory")).starts_with("secret"));
}

TEST(a_restarted_agent_leaves_a_running_job_alone_and_still_guards_it) {
  TestNode node;
  const auto reply = value_of(node.prepare(1, {"b0r0"}, node.resolve("fft")));
  node.restart();
  expect_error(node.prepare(2, {"b0"}), "job 1 still holds it");
  expect_eq(events(), cleaning("b0r0") + "; b0r0 load fft");
  expect(path_exists(reply.units.at(0).bitstreams.at(0)));
}

TEST(a_claim_says_that_a_live_job_is_in_the_way_and_takes_nothing) {
  TestNode node;
  value_of(node.prepare(1, {"b0r1"}));
  expect(node.is_busy_for(2, {"b0r0", "b0r1"}));
  expect(!node.is_busy_for(3, {"b0r0"}));
  expect(!node.is_busy_for(3, {"b0r0"}));
  node.release(1);
  expect(!node.is_busy_for(2, {"b0r1"}));
}

TEST(a_job_whose_epilog_was_lost_is_cleaned_up_after) {
  TestNode node;
  const pid_t extern_step = fork();
  if (extern_step == 0) _exit(pause());
  expect(extern_step > 0);
  value_of(node.prepare(1, {"b0r0"}, {}, extern_step));
  kill(extern_step, SIGKILL);
  waitpid(extern_step, nullptr, 0);
  value_of(node.prepare(2, {"b0r0"}));
  expect_eq(events(), cleaning("b0r0") + "; " + cleaning("b0r0"));
}

TEST(a_unit_that_cannot_be_cleaned_is_opened_to_no_job) {
  TestNode node;
  const Path fault = write_file(board_dir() / "region0/fault", "wipe-error\n");
  expect_error(node.prepare(1, {"b0r0"}), "cannot clean b0r0");
  node.release(1);
  expect_error(node.prepare(2, {"b0r0"}), "cannot clean b0r0");
  node.release(2);
  node.restart();
  expect_eq(node.unhealthy(), {"b0r0"});
  std::filesystem::remove(fault);
  expect_eq(node.unhealthy(), {});
  value_of(node.prepare(3, {"b0r0"}));
  expect(events().ends_with(cleaning("b0r0")));
}

TEST(a_load_that_hangs_times_out_and_frees_the_board) {
  TestNode node;
  write_file(board_dir() / "region0/fault", "hang\n");
  expect_error(node.prepare(1, {"b0r0"}, node.resolve("fft")),
               "cannot load fft into b0r0: it did not finish within 2 s");
  value_of(node.prepare(2, {"b0r1"}));
}

TEST(only_a_failure_of_the_hardware_is_the_nodes_fault) {
  const std::initializer_list<std::pair<const char *, Cause>> cases = {
      {"load-error", Cause::refused},
      {"overheat", Cause::node},
      {"vanish", Cause::node},
      {"hang", Cause::hung_load}};
  const Path top = std::filesystem::current_path();
  for (const auto &[fault, cause] : cases) {
    // A node for each, or it would depend on how far the cleaning after the last had got.
    std::filesystem::create_directory(top / fault);
    std::filesystem::current_path(top / fault);
    TestNode node;
    write_file(board_dir() / "board/fault", fault);
    const auto reply = node.prepare(1, {"b0"}, node.resolve("fft"));
    expect(!reply && reply.error().cause == cause);
  }
}

TEST(one_catalogue_design_that_is_refused_takes_no_unit_out) {
  TestNode node;
  write_file(board_dir() / "region0/fault", "load-error");
  expect_error(node.prepare(1, {"b0r0"}, node.resolve("fft")), "CRC error");
  node.release(1);
  expect_eq(node.unhealthy(), {});
}

TEST(a_running_job_keeps_its_units_when_the_ledger_is_lost) {
  TestNode node;
  const auto reply = value_of(node.prepare(1, {"b0r0"}, node.resolve("fft")));
  write_file("state/n1/ledger/0000:3b:00.0", "{");
  node.restart();
  expect(node.is_busy_for(2, {"b0"}));
  expect(path_exists(reply.units.at(0).bitstreams.at(0)));
}

TEST(a_board_that_is_not_found_fails_its_jobs_by_name) {
  TestNode node;
  write_file(board_dir() / "board/dev", "\n");
  node.restart();
  expect_error(node.prepare(1, {"b0r0"}), "board b0 at 0000:3b:00.0");
  expect_error(node.prepare(2, {"b7"}), "no unit 'b7'");
}

TEST(a_user_can_ask_for_nothing_that_is_roots) {
  TestNode node;
  const Allocation job = allocation_of(1, {"b0"});
  for (const AgentRequest &request :
       {AgentRequest::ping(), AgentRequest::inventory(), AgentRequest::health(false),
        AgentRequest::health(true), AgentRequest::exercise("b0", {}),
        AgentRequest::claim(job, "n1", 0), AgentRequest::prepare(job, "n1", 0, {}),
        AgentRequest::review(1), AgentRequest::release(1), AgentRequest::prepare_slots(job, 0, {}),
        AgentRequest::expect_leases(), AgentRequest{"unheard of"}})
    expect_error(node.ask(request, 1000), "only root may ask");
  for (const AgentRequest &request :
       {AgentRequest::describe(), AgentRequest::load({}, {}), AgentRequest::reset({}),
        AgentRequest::run({}, {}), AgentRequest::rewire({})})
    expect_error(node.ask(request, 1000), "this process is in no job");
  expect_eq(events(), "");
}

// Without its cleaner's thread, the board is cleaned only as a job starts.
TEST(two_cleanings_of_a_unit_do_not_pass_for_one_slow_one) {
  const Config config = emulated_node();
  NodeBoards boards("n1", config);
  value_of(boards.start());
  LocalBoard &board = *boards.begin();
  const auto run_job = [&board](std::uint32_t id) {
    value_of(board.states().claim(0, {{id, 1}, value_of(identify_process(getpid()))}));
    value_of(board.make_ready(0, {id, 1}));
    board.states().release(id, !board.driver().is_working());
  };
  const auto first_look = Clock::now();
  const auto later = first_look + std::chrono::seconds(5);
  run_job(1);
  expect(board.states().cleanings_seen_since(first_look).at("b0r0") == first_look);
  expect(board.states().cleanings_seen_since(later).at("b0r0") == first_look);
  run_job(2);
  expect(board.states().cleanings_seen_since(later).at("b0r0") == later);
}

}  // namespace sfpga::test
