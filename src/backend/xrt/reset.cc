// SPDX-License-Identifier: GPL-2.0-or-later
// An Alveo's hot reset. xocl takes the render node and most attributes away for it, and makes them
// anew. A job can ask for one too, and the driver does after a trip of the firewall.
#include "backend/xrt/card.h"
#include "util/clock.h"

#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "backend/sysfs.h"
#include "backend/xrt/driver.h"
#include "process/program.h"

namespace sfpga::xrt {
namespace {

using namespace std::chrono_literals;
// An attribute that is made anew has another inode, so this shows a reset however short. It is 0
// while the attribute is away.
ino_t inode_of(const Path &attribute) {
  struct stat status {};
  return stat(attribute.c_str(), &status) == 0 ? status.st_ino : 0;
}

ino_t user_inode(const Card &card) { return inode_of(card.user / "ready"); }

// xclmgmt takes its configuration port offline only around the reset of the bus itself.
ino_t management_inode(const Card &card) {
  if (card.management.empty()) return 0;
  return inode_of(sysfs::first_match(card.management, "icap.m.*/idcode"));
}

// A shell with a device tree comes back, fetches that tree, and goes away a second time. Nothing
// tells that this is to come, so the card must stay for a while.
Status await_return(const Card &card, const Model &model, ino_t before) {
  const auto timeout = std::chrono::seconds(model.clean_timeout_s / 2);
  const auto give_up = Clock::now() + timeout;
  auto since = Clock::now();
  for (ino_t last = 0;; std::this_thread::sleep_for(50ms)) {
    const ino_t now = is_offline(card) || !is_ready(card) ? 0 : user_inode(card);
    if (std::exchange(last, now) != now) since = Clock::now();
    if (now != 0 && now != before) {
      if (Clock::now() - since >= (has_device_tree(card) ? 2s : 100ms)) return {};
    } else if (Clock::now() >= give_up) {
      return due_to(Cause::timeout,
                    fail("it was not back from its reset within {} s", timeout.count()));
    }
  }
}

}  // namespace

bool reset_is_masked(const Card &card) {
  constexpr std::uint64_t hot_reset = 1U << 5U;
  const auto mask = sysfs::find_number(card.user / "config_mailbox_channel_disable");
  return (mask.value_or(0) & hot_reset) != 0;
}

Status between_resets(const Card &card, const Model &model, const std::function<Status()> &work) {
  for (int tries_left = 2;; --tries_left) {
    if (is_offline(card)) TRY(await_return(card, model, 0));
    const ino_t before = user_inode(card);
    Status done = work();
    if (done || tries_left == 0 || (!is_offline(card) && user_inode(card) == before)) return done;
  }
}

Status hot_reset(const Card &card, const BoardContext &board) {
  const FileDescriptor turn = TRY(await_turn_to_remake_devices(board));
  ino_t user_before = 0;
  ino_t management_before = 0;
  TRY(between_resets(card, board.board.model, [&]() -> Status {
    if (reset_is_masked(card))
      return fail("this site has switched its reset off, in config_mailbox_channel_disable");
    user_before = user_inode(card);
    management_before = management_inode(card);
    return run_in_child([&]() -> Status {
      std::signal(SIGBUS, SIG_IGN);  // On a busy node this child may not close the card in time.
      return TRY(Driver::open(TRY(render_node(card)))).ask_for_reset();
    });
  }));
  TRY(await_return(card, board.board.model, user_before));
  // xocl goes away and comes back in the same way if its request is refused, and reports nothing.
  if (management_before != 0 && management_inode(card) == management_before)
    return fail("xclmgmt did not reset it; the kernel's log has the reason");
  return {};
}

}  // namespace sfpga::xrt
