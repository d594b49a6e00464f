// SPDX-License-Identifier: GPL-2.0-or-later
// The size limit of a node's store, and its cache.
#include "sfpgad/hardware/store.h"

#include <unistd.h>

#include "bitstream/digest.h"
#include "fixtures.h"
#include "sfpgad/hardware/staging.h"

namespace sfpga::test {
namespace {

constexpr std::size_t one_mib = 1U << 20U;

Store store_of_3_mib() {
  return Store({std::filesystem::absolute("store"), std::filesystem::absolute("cache"), 3});
}

// A user's file of `mib` times one letter.
Design design_of(char letter, std::size_t mib = 1) {
  const Path path = write_file(fmt::format("{}.rbf", letter), std::string(mib * one_mib, letter));
  return {.path = path,
          .sha256 = value_of(digest_bitstream(value_of(open_regular_file(path)).get()))};
}

// Gives the copy's path.
Result<std::string> stage_for(std::uint32_t job, const Design &design, std::uint32_t uid = 1) {
  const Store store = store_of_3_mib();
  std::vector<FileDescriptor> files;
  files.push_back(TRY(open_regular_file(design.path)));
  const StagingOrder order{design,
                           {{"m", whole_board}},
                           store.folder_of(job) / design.name(),
                           "",
                           {},
                           {},
                           store.settings(),
                           job,
                           uid};
  return TRY(stage_design(order, files)).images.at(0).path;
}

void run_job_with(char letter) {
  value_of(stage_for(99, design_of(letter)));
  value_of(store_of_3_mib().remove(99));
  // File times are too coarse to tell this job from the next.
  for (const Path &file : list_folder("cache"))
    last_write_time(file, last_write_time(file) - std::chrono::seconds(1));
}

std::string cached_letters() {
  std::string letters;
  for (const Path &file : list_folder("cache")) letters += value_of(read_file(file)).at(0);
  std::ranges::sort(letters);
  return letters;
}

}  // namespace

TEST(the_store_evicts_the_least_recently_used_file) {
  for (const char letter : {'a', 'b', 'c', 'a', 'd'}) run_job_with(letter);
  expect_eq(cached_letters(), "acd");
}

TEST(the_store_evicts_no_file_that_a_job_has_and_counts_a_shared_one_once) {
  for (const std::uint32_t job : {1, 2, 3, 4}) value_of(stage_for(job, design_of('a')));
  for (const char letter : {'b', 'c', 'd'}) run_job_with(letter);
  expect_eq(cached_letters(), "acd");
}

TEST(a_full_store_is_on_the_nodes_account_and_too_large_a_design_on_the_jobs) {
  value_of(stage_for(1, design_of('a', 2)));
  run_job_with('b');
  const auto crowded = stage_for(2, design_of('c', 2));
  expect_error(crowded,
               "other jobs' designs fill the node's store, which store_mib limits to 3 MiB");
  expect(crowded.error().cause == Cause::node);
  const auto too_large = stage_for(1, design_of('c', 2));
  expect_error(too_large, "the job's designs are larger than a node's store");
  expect(too_large.error().cause == Cause::unspecified);
  expect_eq(cached_letters(), "ab");
}

TEST(the_store_keeps_its_limit_with_a_tally_that_is_lost_damaged_or_of_another_boot) {
  for (const char letter : {'a', 'b', 'c'}) run_job_with(letter);
  char letter = 'd';
  for (const char *tally : {"", "nonsense", "another-boot 0"}) {
    write_file("cache.tally", tally);
    run_job_with(letter++);
    expect_eq(cached_letters().size(), 3U);
  }
}

TEST(a_store_that_is_full_of_small_files_makes_room_for_more_than_one) {
  const Store store = store_of_3_mib();
  value_of(store.create(1, getuid()));
  const auto add = [&store](int number) {
    const Path file = store.folder_of(1) / "file";
    value_of(store.reserve(1, file, one_mib / 64));
    store.cache(std::to_string(number), file);
    value_of(remove_tree(file));
    return list_folder("cache").size();
  };
  for (int number = 1; number < 192; ++number) add(number);
  expect_eq(add(192), 192U);
  const std::size_t left = add(193);
  expect(left >= 180 && left < 190);
  expect_eq(add(194), left + 1);
}

TEST(a_cached_file_is_found_only_by_the_user_who_brought_it) {
  run_job_with('a');
  Design by_digest = design_of('a');
  by_digest.path = write_file("decoy.rbf", "decoy");
  expect_eq(value_of(read_file(value_of(stage_for(1, by_digest)))).at(0), 'a');
  expect_error(stage_for(2, by_digest, 2), "has changed since");
}

TEST(a_cached_file_that_is_damaged_is_copied_anew) {
  run_job_with('a');
  const Path cached = list_folder("cache").at(0);
  std::filesystem::remove(cached);
  write_file(cached, "torn");
  expect(value_of(read_file(value_of(stage_for(1, design_of('a'))))) == std::string(one_mib, 'a'));
  expect_eq(cached_letters(), "a");
}

}  // namespace sfpga::test
