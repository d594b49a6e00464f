// SPDX-License-Identifier: GPL-2.0-or-later
// The folders that others' tools make, read as bundles. Each gives no images for another kind.
#pragma once

#include "model/image.h"
#include "util/file.h"

namespace sfpga {

// A build folder, its `bitstreams`, or one `config_N` of those. The first two mean config_0.
Result<Images> list_coyote_build(const Path &folder);
// A flat design or a base, one accelerator of a base, or one slot of an accelerator.
Result<Images> list_dfx_package(const Path &folder);

}  // namespace sfpga
