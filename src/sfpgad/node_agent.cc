// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/node_agent.h"

#include <set>

#include "agent/message.h"
#include "sfpgad/log.h"
#include "sfpgad/worker.h"

namespace sfpga {
namespace {

Result<std::vector<Unit>> find_units(const Layout &layout, const AgentRequest &request) {
  std::vector<Unit> units;
  for (const std::string &name : request.units) {
    const Unit *unit = layout.find_unit(name);
    if (unit == nullptr) {
      return fail("sfpgad knows no unit {}; its fpga.yaml differs from slurmctld's", quote(name));
    }
    units.push_back(*unit);
  }
  if (request.designs.size() > 1 && request.designs.size() != units.size()) {
    return fail("{} designs do not fit {}", request.designs.size(), counted(units.size(), "unit"));
  }
  return units;
}

}  // namespace

NodeAgent::NodeAgent(const std::string &node, Config config, ConfigSource reread_config)
    : config_(std::move(config)),
      reread_config_(std::move(reread_config)),
      layout_(*config_.layout_of(node)),
      run_dir_(agent_dir(config_, node)),
      ledger_dir_(config_.state_dir / node / "ledger"),
      store_(config_.state_dir / node / "store") {
  for (const Board &board : layout_.boards()) boards_.emplace_back(node, board, ledger_dir_);
}

Status NodeAgent::start() {
  TRY(make_directories(ledger_dir_, 0700));
  // A board that does not answer now must keep the devices by which jobs are kept from it.
  if (const auto last =
          read_inventory(inventory_file(run_dir_), unprobed_inventory(layout_.boards()))) {
    for (std::size_t board = 0; board < boards_.size(); ++board)
      boards_[board].recall((*last)[board]);
  }
  TRY(publish_inventory());
  const std::scoped_lock lock(claims_mutex_);
  for (BoardKeeper &board : boards_) release_if_gone(board.owners_overlapping(whole_board));
  remove_unowned_files();
  return {};
}

Result<AgentReply> NodeAgent::handle(const AgentRequest &request,
                                     const std::vector<FileDescriptor> &files, pid_t caller) {
  if (request.action == action::prepare) {
    auto reply = prepare(request, files, caller);
    if (reply) return reply;
    // Its units stay the job's until its epilog. If that has run already, files may be left.
    const std::scoped_lock lock(claims_mutex_);
    remove_unowned_files();
    return reply;
  }
  if (request.action == action::claim) {
    const std::vector<Unit> units = TRY(find_units(layout_, request));
    const Owner owner{request.job, TRY(identify_process(caller))};
    const std::scoped_lock lock(claims_mutex_);
    if (!make_way(units, owner)) return AgentReply{"", {}, 0, true};
    TRY(claim(units, owner));
  } else if (request.action == action::release) {
    const std::scoped_lock lock(claims_mutex_);
    log_line("job {}: ended", request.job.id);
    release(request.job.id);
  } else if (request.action == action::inventory) {
    TRY(publish_inventory());
  } else if (request.action != action::ping) {
    return fail("sfpgad does not know the request {}", quote(request.action));
  }
  return AgentReply{};
}

Status NodeAgent::publish_inventory() {
  const std::scoped_lock lock(inventory_mutex_);
  Inventory inventory;
  for (BoardKeeper &board : boards_) inventory.push_back(board.probe());
  return replace_file(inventory_file(run_dir_), encode_inventory(inventory), 0644,
                      Durability::until_reboot);
}

Result<AgentReply> NodeAgent::prepare(const AgentRequest &request,
                                      const std::vector<FileDescriptor> &files, pid_t caller) {
  const std::vector<Unit> units = TRY(find_units(layout_, request));
  {
    const Owner owner{request.job, TRY(identify_process(caller))};
    const std::scoped_lock lock(claims_mutex_);
    make_way(units, owner);
    TRY(claim(units, owner));
    TRY(store_.remove(request.job.id));  // The request may be a repeat after we were restarted.
  }
  const auto is_lost = [this](const Unit &unit) { return boards_[unit.board].is_lost(); };
  if (std::ranges::any_of(units, is_lost)) TRY(publish_inventory());  // It may be back.
  log_line("job {}: claimed {} for uid {}", request.job.id, join(request.units), request.uid);
  const std::vector<Path> stored = TRY(store_designs(request, files));

  AgentReply reply;
  Clock::duration loading{};
  for (const Unit &unit : units) {
    BoardKeeper &board = boards_[unit.board];
    PreparedUnit prepared{unit.name, layout_.boards()[unit.board].address,
                          TRY(board.device_paths(unit.part)), ""};
    TRY(board.make_clean(unit.part, request.job));
    if (!stored.empty()) {
      const std::size_t design = stored.size() == 1 ? 0 : reply.units.size();
      const std::string label = request.designs[design].label();
      const auto began = Clock::now();
      TRY(board.load(unit.part, request.job, stored[design], label));
      loading += Clock::now() - began;
      log_line("job {}: loaded {} into {}", request.job.id, label, unit.name);
      prepared.bitstream = stored[design];
    }
    reply.units.push_back(std::move(prepared));
  }
  reply.load_ms = static_cast<std::uint64_t>(loading / std::chrono::milliseconds(1));
  return reply;
}

// Takes back what dead jobs hold. False if a live one is in the way. Runs under `claims_mutex_`.
bool NodeAgent::make_way(const std::vector<Unit> &units, const Owner &owner) {
  const auto is_earlier_run = [&owner](const Owner &other) {
    return other.job.id == owner.job.id && other.job != owner.job;
  };
  bool is_free = true;
  for (BoardKeeper &board : boards_) {
    // It lost its epilog.
    if (std::ranges::any_of(board.owners_overlapping(whole_board), is_earlier_run))
      release(owner.job.id);
  }
  for (const Unit &unit : units) {
    release_if_gone(boards_[unit.board].owners_overlapping(unit.part));
    for (const Owner &other : boards_[unit.board].owners_overlapping(unit.part)) {
      is_free = is_free && other.job == owner.job;
    }
  }
  return is_free;
}

Status NodeAgent::claim(const std::vector<Unit> &units, const Owner &owner) {
  for (const Unit &unit : units) TRY(boards_[unit.board].claim(unit.part, owner));
  return {};
}

Result<std::vector<Path>> NodeAgent::store_designs(const AgentRequest &request,
                                                   const std::vector<FileDescriptor> &files) {
  std::vector<Path> stored;
  auto next_file = files.begin();
  for (const Design &design : request.designs) {
    const std::string label = design.label();
    if (!is_plain_name(label)) return fail("{} is not a design's name", quote(label));
    const Path source = design.is_file() ? Path(design.path) : TRY(catalog_file(label));
    const std::string name = Design{"", source, ""}.label();
    const auto copy =
        TRY(store_.create(request.job.id, request.uid, fmt::format("{}-{}", stored.size(), name)));
    if (!design.is_file()) {
      TRY(within("catalogue design " + label, worker::copy_named_file(source, copy.file.get())));
    } else if (next_file == files.end()) {
      return fail("{} was not sent", quote(design.path));
    } else if (design.sha256 !=
               TRY(within(quote(design.path),
                          worker::copy_open_file((next_file++)->get(), copy.file.get())))) {
      return fail("{} has changed since the job was submitted; submit it again",
                  quote(design.path));
    }
    stored.push_back(copy.path);
  }
  return stored;
}

Result<Path> NodeAgent::catalog_file(const std::string &name) const {
  const Result<Config> current = reread_config_();
  if (!current) log_line("error: {}; using the catalogue read at start", current.error().message);
  const auto &catalog = current ? current->catalog : config_.catalog;
  const auto entry = catalog.find(name);
  if (entry == catalog.end()) return fail("the catalogue no longer has {}", quote(name));
  return entry->second;
}

// This and the two below run under `claims_mutex_`.
void NodeAgent::release(std::uint32_t job_id) {
  for (BoardKeeper &board : boards_) board.release(job_id);
  log_if_failed(store_.remove(job_id));
}

void NodeAgent::release_if_gone(const std::vector<Owner> &owners) {
  for (const Owner &owner : owners) {
    if (is_alive(owner.process)) continue;
    log_line("job {}: ended without an epilog reaching us", owner.job.id);
    release(owner.job.id);
  }
}

void NodeAgent::remove_unowned_files() {
  std::set<std::uint32_t> owners;
  for (BoardKeeper &board : boards_) {
    for (const Owner &owner : board.owners_overlapping(whole_board)) owners.insert(owner.job.id);
  }
  for (const std::uint32_t job_id : store_.job_ids()) {
    if (!owners.contains(job_id)) log_if_failed(store_.remove(job_id));
  }
}

}  // namespace sfpga
