// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/refusals.h"

#include "slurm/controller/holdings.h"
#include "slurm/controller/job_terms.h"

namespace sfpga::slurm {
namespace {

// The note is NODE/NAME, with a board's name or a unit's. NODE is empty for a pool.
std::optional<std::string> refuser_on(const job_record_t &job, const std::string &node) {
  const auto note = spank_variable(job.spank_job_env, job.spank_job_env_size, refused_by_variable);
  if (!note || !note->starts_with(node + "/")) return std::nullopt;
  return note->substr(node.size() + 1);
}

void note_refuser(job_record_t &job, const std::optional<std::string> &note) {
  set_spank_variable(job.spank_job_env, job.spank_job_env_size, refused_by_variable, note);
}

// By the hashes that a node checks. Empty for a design that can be other bytes at each try.
std::string contents_of(const Design &design) {
  if (design.binds_at_start) return "";
  if (design.path.empty()) return design.sha256.empty() ? "" : design.label();
  std::string hashes;
  for (const Image &image : images_of(design)) {
    if (image.sha256.empty()) return "";
    hashes += fmt::format("{}:{}:{},", image.slot, image.sha256, image.overlay_sha256);
  }
  return hashes;
}

bool takes_jobs(std::string name) {
  const node_record_t *node = find_node_record2(name.data());
  return node != nullptr && !IS_NODE_DOWN(node) && !IS_NODE_DRAIN(node) && !IS_NODE_FAIL(node);
}

bool seek_other_units(const Site &site, const Service &service, job_record_t &job,
                      const NodeReport &report) {
  const Allocation &allocation = *allocation_of(job);
  const Layout *layout = site.config.layout_of(report.node);
  const Unit *unit = layout != nullptr ? layout->find_unit(report.failed_unit) : nullptr;
  if (unit == nullptr) return false;
  const std::string type =
      spank_variable(job.spank_job_env, job.spank_job_env_size, awaited_type_variable)
          .value_or(allocation.type);
  const Request request{type, allocation.units_on(report.node).size()};
  const JobTerms terms = JobTerms::of_job(job);
  Needs needs(request, allocation.designs, terms.constraint,
              terms.ports_for(site.config, request, links_of(job)).value_or(0));
  // What is wrong with one region may well be wrong with its whole board.
  for (const std::string &name : {layout->boards()[unit->board].name, unit->name}) {
    note_refuser(job, report.node + "/" + name);
    if (keep_away(site, service, job, needs)) return true;
  }
  return false;
}

bool seek_other_slots(const Site &site, job_record_t &job, const std::string &slot_name) {
  const SlotGrant &grant = allocation_of(job)->remote;
  const auto pool = site.config.pools.find(grant.pool);
  const PoolBoard *board =
      pool != site.config.pools.end() ? pool->second.board_of(slot_name) : nullptr;
  if (board == nullptr) return false;
  const std::size_t spare =
      pool->second.slot_count() - std::min(pool->second.slot_count(), grant.slots.size());
  if (spare == 0) return false;
  note_refuser(job, "/" + (spare >= board->slots.size() ? board->name : slot_name));
  return true;
}

}  // namespace

bool Witnesses::hear(const Site &site, Service &service, const Allocation &allocation,
                     const NodeReport &report) {
  const Layout *layout = site.config.layout_of(report.node);
  const Strings units = allocation.units_on(report.node);
  const Designs &designs = allocation.designs;
  if (layout == nullptr || (designs.size() != 1 && designs.size() != units.size())) return false;
  const auto drain = [&](const LoadWitnesses::Place &unit, const LoadWitnesses::Place &witness) {
    service.drain(site, unit.node, unit.unit,
                  fmt::format("it refused a design that {} {} loads", witness.node, witness.unit));
  };

  for (std::size_t index = 0; index < units.size(); ++index) {
    const Design &design = designs[designs.size() == 1 ? 0 : index];
    const Unit *unit = layout->find_unit(units[index]);
    const std::string contents = contents_of(design);
    if (unit == nullptr || contents.empty()) continue;
    const LoadWitnesses::Load load{contents, layout->boards()[unit->board].model.name, unit->part};
    const LoadWitnesses::Place place{report.node, unit->name};
    if (report.error.empty() && !contains(report.reused, unit->name)) {
      for (const LoadWitnesses::Place &other : loads_.note_loaded(load, place)) drain(other, place);
    } else if (report.is_refusal && !report.is_of_slot && report.failed_unit == unit->name) {
      const auto witness = loads_.note_refused(load, place);
      if (witness) drain(place, *witness);
      return witness.has_value();
    }
  }
  return false;
}

bool seek_other_hardware(const Site &site, const Service &service, job_record_t &job,
                         const NodeReport &report) {
  if (spank_variable(job.spank_job_env, job.spank_job_env_size, refused_by_variable)) return false;
  const bool is_found = report.is_of_slot ? seek_other_slots(site, job, report.failed_unit)
                                          : seek_other_units(site, service, job, report);
  if (!is_found) note_refuser(job, std::nullopt);
  return is_found;
}

Bits bits_that_refused(const job_record_t &job, const std::string &node, const Layout &layout) {
  const auto refuser = refuser_on(job, node);
  Bits bits;
  for (std::size_t bit = 0; refuser && bit < layout.offers().size(); ++bit) {
    if (unit_is_within(layout.offers()[bit].unit.name, *refuser)) bits.push_back(bit);
  }
  return bits;
}

Strings slots_that_refused(const job_record_t &job) {
  const auto refuser = refuser_on(job, "");
  return refuser ? Strings{*refuser} : Strings{};
}

bool keep_away(const Site &site, const Service &service, job_record_t &job, Needs &needs) {
  const JobTerms terms = JobTerms::of_job(job);
  const Hosts hosts = terms.hosts(site.config);
  std::size_t able = 0;
  std::string spent;  // The node that has nothing else for it.
  for (const Host &host : hosts) {
    if (!host.is_allowed || host.layout == nullptr) continue;
    const Bits refused = bits_that_refused(job, host.name, *host.layout);
    Bits closed = service.out_of(host.name);
    append(closed, refused);
    if (takes_jobs(host.name) && needs.place(*host.layout, closed, Placement::first_fit)) {
      ++able;
    } else if (host.is_required) {
      return false;
    } else if (!refused.empty()) {
      spent = host.name;
    }
  }
  if (able < terms.nodes_needed(hosts)) return false;
  if (!spent.empty()) exclude_too(job, spent);
  return true;
}

}  // namespace sfpga::slurm
