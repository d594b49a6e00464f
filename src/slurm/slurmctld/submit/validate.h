// SPDX-License-Identifier: GPL-2.0-or-later
// The checks that a submission and an update share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "slurm/slurmctld/jobs/job_constraints.h"

namespace sfpga::slurm {

Status refuse_unsupported_forms(const job_desc_msg_t &desc);

// Checks the FPGAs among `items`, and writes them into `desc` with their types. Gives a warning, or
// "".
Result<std::string> validate_request(job_desc_msg_t &desc, const std::vector<GresItem> &items,
                                     const JobConstraints &constraints, const JobNotes &notes);

Status validate_slot_request(const SlotRequest &request, const JobConstraints &constraints,
                             const JobNotes &notes);
// Does nothing if `desc` leaves the licences as they are.
Status set_pool_license(job_desc_msg_t &desc, const std::optional<SlotRequest> &request);

Status refuse_stray_license(const job_desc_msg_t &desc);
Status set_licenses(job_desc_msg_t &desc, std::string_view licenses, bool with_channel);

// These fail for a job that needs the select plugin, unless that is loaded. See without_select.cc.
Status check_units_can_do_without(const ControllerConfig &config, Demand &demand,
                                  const JobConstraints &constraints);
Status check_slots_can_do_without(const ControllerConfig &config,
                                  const JobConstraints &constraints);
// This one is for an --exclusive job.
Status check_whole_nodes_can_do_without(const ControllerConfig &config,
                                        const JobConstraints &constraints);

}  // namespace sfpga::slurm
