// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "core/design.h"
#include "core/document.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Design, catalog_name, path, sha256)

}  // namespace sfpga
