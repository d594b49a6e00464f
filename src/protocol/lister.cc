// SPDX-License-Identifier: GPL-2.0-or-later
#include "protocol/lister.h"

#include <unistd.h>

#include "bitstream/bundle.h"
#include "bitstream/resolve.h"
#include "model/json.h"
#include "process/child.h"
#include "util/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Credentials, uid, gid, groups)

namespace lister {
namespace {

constexpr unsigned lister_version = 1;

struct Listing {
  Credentials user;
  Designs designs;
  std::string error;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Listing, user, designs, error)

Result<Designs> list_as_user(std::string_view request) {
  Listing listing = TRY(decode_document<Listing>("the request", lister_version, request));
  if (!become(listing.user)) return fail_errno("cannot become user {}", listing.user.uid);
  for (Design &design : listing.designs) {
    if (!design.binds_at_start) continue;
    const Path path = TRY(design_path(design.path));
    design.images = TRY(list_images(path));
    design.is_reusable = TRY(says_reusable(path));
  }
  TRY(encode_designs(listing.designs));  // This checks the limits on their size.
  return listing.designs;
}

}  // namespace

Result<Designs> list(const Path &sfpgad, const Designs &designs, const Credentials &user,
                     const std::stop_token &stop) {
  const std::string request = encode_document(lister_version, Listing{user, designs, ""});
  const std::string reply = TRY(within("cannot list the design's files",
                                       ask_child(sfpgad, {"sfpgad", std::string(option)}, request,
                                                 {}, std::chrono::seconds(60), stop)));
  const Listing listing = TRY(decode_document<Listing>("the list of files", lister_version, reply));
  if (!listing.error.empty()) return fail("{}", listing.error);
  return listing.designs;
}

int serve() {
  // Otherwise a path through /proc/self/fd would reach the files that slurmstepd has open.
  closefrom(STDOUT_FILENO);
  return answer_parent([](const Message &request) {
    const Result<Designs> designs = list_as_user(request.text);
    return encode_document(lister_version,
                           Listing{{}, designs.value_or(Designs{}), error_of(designs)});
  });
}

}  // namespace lister
}  // namespace sfpga
