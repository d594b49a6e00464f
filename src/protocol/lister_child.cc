// SPDX-License-Identifier: GPL-2.0-or-later
// The child's side of lister::list(). It stands apart so that slurmstepd needs no reader of files.
#include <unistd.h>

#include "bitstream/bundle.h"
#include "bitstream/resolve.h"
#include "bitstream/task_lists.h"
#include "process/child.h"
#include "protocol/lister.h"
#include "protocol/listing.h"

namespace sfpga::lister {
namespace {

Result<Designs> list_as_user(std::string_view request) {
  Listing listing = TRY(decode_document<Listing>("the request", lister_version, request));
  if (!become(listing.user)) return fail_errno("cannot become user {}", listing.user.uid);
  for (Design &design : listing.designs) {
    if (!design.list.empty())
      design = TRY(within("the array's list among the snapshots", look_up_in_list(design)));
    if (!design.binds_at_start) continue;
    const Path path = TRY(design_path(design.path));
    design.images = TRY(list_images(path));
    design.is_reusable = TRY(says_reusable(path));
  }
  TRY(encode_designs(listing.designs));  // This checks the limits on their size.
  return listing.designs;
}

}  // namespace

int serve() {
  // Otherwise a path through /proc/self/fd would reach the files that slurmstepd has open.
  closefrom(STDOUT_FILENO);
  return answer_parent([](const Message &request) {
    const Result<Designs> designs = list_as_user(request.text);
    return encode_document(lister_version,
                           Listing{{}, designs.value_or(Designs{}), error_of(designs)});
  });
}

}  // namespace sfpga::lister
