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
#include "model/pool.h"
#include "slurm_text/gres_text.h"
#include "slurm_text/job_options.h"
#include "util/result.h"

namespace sfpga {

// A request for so many units of one type on each node, or for each task.
struct Request {
  std::string type;
  std::uint64_t count = 0;
  bool is_per_task = false;
};

// A job has one or two, in the order in which it has named them.
using Requests = std::vector<Request>;

std::uint64_t unit_count(const Requests &requests);
// Spells the requests as a user would type them.
std::string spell(const Requests &requests);

bool names_fpga(const std::vector<GresItem> &items);

// Fails for a --gres that is meant to ask for FPGAs, and that Slurm would refuse without a reason.
// `gres_types` is slurm.conf's.
Status check_gres_spelling(std::string_view gres, std::string_view gres_types);

// Checks a batch script that has come without our SPANK plugin, as through slurmrestd or DRMAA.
// Fails if it has one of that plugin's options, which nothing has read then.
Status check_needs_no_plugin(std::string_view script);

// Tells whether the last --gres of the #SCRON lines is `none`, which scrontab does not send.
bool cron_script_declines_gres(std::string_view script);

Status check_go_together(const Requests &requests);

// `items` must name an FPGA. An untyped item gets the site's default type. `plain` has the types of
// each plain node.
Result<Requests> read_requests(const Config &config, const std::vector<GresItem> &items,
                               std::size_t node_count, const std::vector<TypeCounts> &plain = {});

// Checks the number of designs of one job, or of one task of an array.
Status check_list_length(const Requests &requests, std::size_t length);

// Picks the nth request's part of one task's designs: one for all its units, or one for each.
Designs designs_for(const Requests &requests, std::size_t nth, const Designs &designs);

// `may_bring_designs` is whether the job is among `user_designs_on_regions`.
Status check_designs(const Config &config, const Requests &requests, const Designs &designs,
                     bool may_bring_designs);

// Fails for a name that is to come from the catalogue of fpga.yaml, and is not there.
Status check_are_listed(const Config &config, const Designs &designs);

// Fails for a user's own design. It is for the regions of a job that may not bring designs.
Status check_is_approved(const Design &design);

// Gives how many ports each unit needs for the links of a job on so many nodes, or 0 without links.
Result<unsigned> ports_for_links(const Config &config, const Requests &requests,
                                 const std::string &spec, std::size_t node_count);

// Tells whether one of the items is a GRES, such as gpu, for which the site gives a channel.
bool names_channel_gres(const Config &config, const std::vector<GresItem> &items);

// Gives `licenses` with exactly `count` of the licence `name`.
Result<std::string> with_license(std::string_view licenses, const std::string &name,
                                 std::size_t count);
// Gives `licenses` with exactly one channel licence, or with none.
Result<std::string> with_channel_license(std::string_view licenses, bool wanted);
bool names_channel_license(std::string_view licenses);

// The rest are about the slots of pools. This one parses --fpga-remote, which is POOL or POOL:N.
Result<SlotRequest> parse_slot_request(std::string_view text);

// Gives the pool. `may_bring_designs` is whether the job is among `user_designs_on_regions`.
Result<const Pool *> check_slot_request(const Pools &pools, const SlotRequest &request,
                                        const Designs &designs, bool may_bring_designs);

// Gives `licenses` with those of `request`. Fails if it names the licence of any other pool.
Result<std::string> with_pool_license(std::string_view licenses,
                                      const std::optional<SlotRequest> &request);

}  // namespace sfpga
