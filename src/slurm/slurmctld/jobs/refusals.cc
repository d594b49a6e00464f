// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/refusals.h"

#include "slurm/slurmctld/gres/demands.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/jobs/job_constraints.h"

namespace sfpga::slurm {
namespace {

// The note is NODE/NAME, with a board's name or a unit's. NODE is empty for a pool. An empty note
// says only that the job has had its second try.
std::optional<std::string> refuser_on(const job_record_t &job, const std::string &node) {
  const auto note = note_of(job, &JobNotes::refused_by);
  if (!note || !note->starts_with(node + "/")) return std::nullopt;
  return note->substr(node.size() + 1);
}

// Identifies a design by the hashes that a node checks. Gives "" if it can differ at each try.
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

bool takes_jobs(const std::string &name) {
  const node_record_t *node = node_named(name);
  return node != nullptr && !IS_NODE_DOWN(node) && !IS_NODE_DRAIN(node) && !IS_NODE_FAIL(node);
}

// Tells whether enough of the job's nodes take jobs and are able, the required ones among them.
template <typename Able>
bool has_enough_nodes(const ControllerConfig &config, const job_record_t &job, Able is_able) {
  const JobConstraints constraints = JobConstraints::of_job(job);
  const Hosts hosts = constraints.hosts(config);
  std::size_t able = 0;
  for (const Host &host : hosts) {
    if (host.is_allowed && takes_jobs(host.name) && is_able(host)) {
      ++able;
    } else if (host.is_required) {
      return false;
    }
  }
  return able >= constraints.nodes_needed(hosts);
}

bool has_other_units(const ControllerConfig &config, const NodeExtraCache &extras,
                     job_record_t &job) {
  Demands demands(config);
  Demand *demand = demands.find(job);
  return demand != nullptr && config.lack_of_select.empty() &&
         has_enough_nodes(config, job, [&](const Host &host) {
           if (host.layout == nullptr) return false;
           Bits closed = extras.out_of(host.name);
           append(closed, bits_that_refused(job, host.name, *host.layout));
           return demand->can_be_placed(*host.layout, closed);
         });
}

bool has_other_nodes(const ControllerConfig &config, job_record_t &job, const std::string &failed) {
  Demands demands(config);
  Demand *demand = demands.find(job);
  return has_enough_nodes(config, job, [&](const Host &host) {
    return host.name != failed && (demand == nullptr || host.suits(*demand));
  });
}

bool seek_other_units(const ControllerConfig &config, const NodeExtraCache &extras,
                      job_record_t &job, const NodeReport &report) {
  const Layout *layout = config.layout_of(report.node);
  const Unit *unit = layout != nullptr ? layout->find_unit(report.failed_unit) : nullptr;
  if (unit == nullptr) return false;
  // What is wrong with one region may well be wrong with its whole board.
  for (const std::string &name : {layout->boards()[unit->board].name, unit->name}) {
    set_note(job, &JobNotes::refused_by, report.node + "/" + name);
    if (has_other_units(config, extras, job)) return true;
  }
  return false;
}

bool seek_other_slots(const ControllerConfig &config, job_record_t &job,
                      const std::string &slot_name) {
  const SlotGrant &grant = allocation_of(job)->remote;
  const auto pool = config.pools.find(grant.pool);
  const PoolBoard *board = pool != config.pools.end() ? pool->second.board_of(slot_name) : nullptr;
  if (board == nullptr) return false;
  const std::size_t spare =
      pool->second.slot_count() - std::min(pool->second.slot_count(), grant.slots.size());
  if (spare == 0) return false;
  set_note(job, &JobNotes::refused_by,
           "/" + (spare >= board->slots.size() ? board->name : slot_name));
  return true;
}

}  // namespace

bool drain_units_at_fault(const ControllerConfig &config, NodeExtraCache &extras,
                          LoadWitnesses &witnesses, const Allocation &allocation,
                          const NodeReport &report) {
  const Layout *layout = config.layout_of(report.node);
  const Strings units = allocation.units_on(report.node);
  const Designs &designs = allocation.designs;
  if (layout == nullptr || (designs.size() != 1 && designs.size() != units.size())) return false;
  const auto drain = [&](const LoadWitnesses::Place &unit, const LoadWitnesses::Place &witness) {
    extras.drain(config, unit.node, unit.unit,
                 fmt::format("it refused a design that {} {} loads", witness.node, witness.unit));
  };

  for (std::size_t index = 0; index < units.size(); ++index) {
    const Design &design = designs[designs.size() == 1 ? 0 : index];
    const Unit *unit = layout->find_unit(units[index]);
    const std::string contents = contents_of(design);
    if (unit == nullptr || contents.empty()) continue;
    const Fields shells = allocation.shells_on(report.node);
    const auto shell = shells.find(board_name_of(unit->name));
    const LoadWitnesses::Load load{contents, layout->model_of(*unit).name, unit->part,
                                   shell != shells.end() ? shell->second : ""};
    const LoadWitnesses::Place place{report.node, unit->name};
    if (report.error.empty() && !contains(report.reused, unit->name)) {
      for (const LoadWitnesses::Place &other : witnesses.note_loaded(load, place))
        drain(other, place);
    } else if (report.is_refusal && !report.is_of_slot && report.failed_unit == unit->name) {
      const auto witness = witnesses.note_refused(load, place);
      if (witness) drain(place, *witness);
      return witness.has_value();
    }
  }
  return false;
}

bool seek_other_hardware(const ControllerConfig &config, const NodeExtraCache &extras,
                         job_record_t &job, const NodeReport &report) {
  if (has_been_refused(job)) return false;
  const bool is_found = report.is_of_slot ? seek_other_slots(config, job, report.failed_unit)
                                          : seek_other_units(config, extras, job, report);
  if (!is_found) set_note(job, &JobNotes::refused_by, std::nullopt);
  return is_found;
}

bool has_been_refused(const job_record_t &job) {
  return note_of(job, &JobNotes::refused_by).has_value();
}

Bits bits_that_refused(const job_record_t &job, const std::string &node, const Layout &layout) {
  const auto refuser = refuser_on(job, node);
  if (!refuser) return {};
  return layout.bits_where(
      [&name = *refuser](const Offer &offer) { return unit_is_within(offer.unit.name, name); });
}

Strings slots_that_refused(const job_record_t &job) {
  const auto refuser = refuser_on(job, "");
  return refuser ? Strings{*refuser} : Strings{};
}

void note_node_has_failed(const ControllerConfig &config, job_record_t &job,
                          const std::string &node) {
  if (has_other_nodes(config, job, node)) set_note(job, &JobNotes::failed_on, node);
}

std::string node_that_failed(const job_record_t &job) {
  return note_of(job, &JobNotes::failed_on).value_or("");
}

void review_avoided_hardware(const ControllerConfig &config, const NodeExtraCache &extras,
                             job_record_t &job) {
  const std::string refuser = note_of(job, &JobNotes::refused_by).value_or("");
  const bool is_a_unit = !refuser.empty() && !refuser.starts_with('/');
  if (is_a_unit && !has_other_units(config, extras, job)) {
    set_note(job, &JobNotes::refused_by, "");
    wake_schedulers();
  }
  const std::string failed = node_that_failed(job);
  if (!failed.empty() && !has_other_nodes(config, job, failed)) {
    set_note(job, &JobNotes::failed_on, std::nullopt);
    wake_schedulers();
  }
}

}  // namespace sfpga::slurm
