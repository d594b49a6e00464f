// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/channel_pool.h"

#include "harness.h"

namespace sfpga::test {
namespace {

Channel next(ChannelPool &pool) { return pool.acquire().value_or(no_channel); }

}  // namespace

TEST(a_pool_of_n_gives_exactly_n_channels) {
  ChannelPool pool(100, 3);
  for (const Channel expected : {100U, 101U, 102U, no_channel}) expect_eq(next(pool), expected);
  pool.release(101);
  expect_eq(next(pool), 101);
}

TEST(a_freed_channel_rests_while_there_are_others) {
  ChannelPool pool(1, 3);
  pool.release(next(pool));
  expect_eq(next(pool), 2);
}

TEST(a_shared_channel_is_free_after_its_last_holder) {
  ChannelPool pool(7, 1);
  pool.mark_used(next(pool));
  pool.release(7);
  expect_eq(next(pool), no_channel);
  pool.release(7);
  expect_eq(next(pool), 7);
}

TEST(spare_channels_follow_the_pool_and_are_as_many) {
  ChannelPool pool(10, 2);
  pool.mark_used(12);
  expect_eq(pool.acquire_spare().value_or(no_channel), 13);
  expect(!pool.acquire_spare());
  expect_eq(next(pool), 10);
}

TEST(channels_from_before_a_resize_do_not_disturb_the_pool) {
  ChannelPool pool(10, 2);
  for (const Channel held : {3U, 10U, 12U}) pool.mark_used(held);
  pool.release(3);
  pool.release(12);
  pool.release(11);
  expect_eq(next(pool), 11);
  expect_eq(next(pool), no_channel);
}

}  // namespace sfpga::test
