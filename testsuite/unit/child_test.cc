// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/child.h"

#include "fixtures.h"
#include "process/process.h"

namespace sfpga::test {
namespace {

Result<std::string> ask_shell(const std::string &script, int timeout_s = 60) {
  return ask_child("/bin/sh", {"sh", "-c", script}, "question", {},
                   std::chrono::seconds(timeout_s));
}

}  // namespace

TEST(a_child_gets_the_request_and_answers) {
  expect_eq(value_of(ask_shell("dd bs=100 count=1 >&0 2>/dev/null")), "question");
}

TEST(a_child_that_hangs_is_given_up) {
  expect_error(ask_shell("exec sleep 1000", 1), "did not finish within 1 s");
}

TEST(a_child_does_not_outlive_its_answer) {
  const std::string pid =
      value_of(ask_shell("dd bs=100 count=1 >/dev/null 2>&1; printf $$ >&0; exec sleep 1000"));
  expect(!identify_process(std::stoi(pid)));
}

TEST(a_child_that_dies_or_cannot_start_is_an_error) {
  expect_error(ask_shell("kill -KILL $$"), "ended without an answer");
  expect_error(ask_child("/missing", {"missing"}, "x", {}, std::chrono::seconds(60)),
               "cannot start /missing");
}

}  // namespace sfpga::test
