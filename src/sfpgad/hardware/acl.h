// SPDX-License-Identifier: GPL-2.0-or-later
// An ACL lets one user at a file that stays root's, so that the user cannot pass it on or keep it.
#pragma once

#include "util/file.h"

namespace sfpga {

// `text` is the whole ACL, as setfacl takes it.
Status set_acl(const Path &path, const std::string &text);

}  // namespace sfpga
