// SPDX-License-Identifier: GPL-2.0-or-later
#include "protocol/lister.h"

#include "process/child.h"
#include "protocol/listing.h"

namespace sfpga::lister {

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

}  // namespace sfpga::lister
