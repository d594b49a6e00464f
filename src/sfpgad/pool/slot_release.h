// SPDX-License-Identifier: GPL-2.0-or-later
// `sfpgad --releaser`: the child's side of release_slot_user().
#pragma once

namespace sfpga {

int serve_slot_release();

}  // namespace sfpga
