// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

#include <check.h>
#undef fail  // Check's old name for ck_abort_msg.

#include <cstdlib>
#include <deque>
#include <map>

namespace sfpga::test {
namespace {

namespace fs = std::filesystem;

std::deque<TTest> &all_tests() {
  static std::deque<TTest> tests;
  return tests;
}

fs::path &scratch_root() {
  static fs::path root;
  return root;
}

// SOURCE_DIR is relative to the build folder, in which the tests are started.
const fs::path &source_root() {
  static const fs::path root = fs::absolute(SOURCE_DIR);
  return root;
}

fs::path make_folder_in(const fs::path &parent) {
  std::string name = parent / "sfpga-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  return name;
}

void enter_empty_folder() { fs::current_path(make_folder_in(scratch_root())); }

}  // namespace

fs::path in_sources(const char *name) { return source_root() / name; }

// A Check test case for each file, so CK_RUN_CASE=ledger_test runs one of them.
int run_all() {
  Suite *suite = suite_create("unit");
  std::map<std::string, TCase *> cases;
  for (const TTest &test : all_tests()) {
    const auto [entry, is_new] = cases.emplace(fs::path(test.file).stem(), nullptr);
    if (is_new) {
      entry->second = tcase_create(entry->first.c_str());
      tcase_set_timeout(entry->second, 120);
      tcase_add_checked_fixture(entry->second, enter_empty_folder, nullptr);
      suite_add_tcase(suite, entry->second);
    }
    tcase_add_test(entry->second, &test);
  }
  source_root();  // Before any test leaves the build folder.
  scratch_root() = make_folder_in(fs::temp_directory_path());
  SRunner *runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
  srunner_free(runner);
  fs::remove_all(scratch_root());
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool register_test(const char *name, void (*body)(int), Place place) noexcept {
  all_tests().push_back({name, body, place.file, place.line});
  return true;
}

void fail_test(const std::string &message, Place place) {
  _ck_assert_failed(place.file, place.line, "", "%.2000s", message.c_str());
  std::abort();
}

}  // namespace sfpga::test
