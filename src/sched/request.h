// SPDX-License-Identifier: GPL-2.0-or-later
// The rules for what a job may ask for. Each refusal says what to type instead.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"
#include "model/design.h"
#include "slurm_text/gres_text.h"
#include "slurm_text/job_options.h"

namespace sfpga {

// So many units of one type on each node, or for each task.
struct Request {
  std::string type;
  std::uint64_t count = 0;
  bool is_per_task = false;
};

// One or two, in the order in which the job has named them.
using Requests = std::vector<Request>;

std::uint64_t unit_count(const Requests &requests);
// As a user would type them.
std::string spell(const Requests &requests);

bool names_fpga(const std::vector<GresItem> &items);

// Fails for a --gres that is meant to ask for FPGAs, and that Slurm would refuse without a reason.
// `gres_types` is slurm.conf's.
Status check_gres_spelling(std::string_view gres, std::string_view gres_types);

// The words of the lines that start with `mark`, such as #SBATCH, above a script's first command.
Strings directives_of(std::string_view script, std::string_view mark);

// For a batch script that has come without our SPANK plugin, as through slurmrestd or DRMAA. Fails
// if it has one of that plugin's options, which nothing has read then.
Status check_needs_no_plugin(std::string_view script);

// Whether the last --gres of its #SCRON lines is `none`, which scrontab does not send.
bool cron_script_declines_gres(std::string_view script);

Status check_go_together(const Requests &requests);

// `items` must name an FPGA. An untyped item gets the site's default type. `plain` has the types of
// each plain node.
Result<Requests> read_requests(const Config &config, const std::vector<GresItem> &items,
                               std::size_t node_count, const std::vector<TypeCounts> &plain = {});

// Of the designs of one job, or of one task of an array.
Status check_list_length(const Requests &requests, std::size_t length);

// The part of one task's designs that is for the nth request: one for all its units, or one for
// each.
Designs designs_for(const Requests &requests, std::size_t nth, const Designs &designs);

// `may_bring_designs` is whether the job is among `user_designs_on_regions`.
Status check_designs(const Config &config, const Requests &requests, const Designs &designs,
                     bool may_bring_designs);

// Fails for a name that is to come from the catalogue of fpga.yaml, and is not there.
Status check_are_listed(const Config &config, const Designs &designs);

// Fails for a user's own design, in a region of a job that is not among those.
Status check_is_approved(const Design &design);

// How many ports each unit needs for the links of a job on so many nodes. 0 for an empty spec.
Result<unsigned> ports_for_links(const Config &config, const Requests &requests,
                                 const std::string &spec, std::size_t node_count);

// Whether the site gives a channel to a job with these items, for their own sake.
bool names_channel_gres(const Config &config, const std::vector<GresItem> &items);

// `licenses` with exactly `count` of that one.
Result<std::string> with_license(std::string_view licenses, const std::string &name,
                                 std::size_t count);
// `licenses` with exactly one channel licence, or with none.
Result<std::string> with_channel_license(std::string_view licenses, bool wanted);
bool names_channel_license(std::string_view licenses);

}  // namespace sfpga
