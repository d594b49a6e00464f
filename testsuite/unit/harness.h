// SPDX-License-Identifier: GPL-2.0-or-later
// Check for C++: tests register themselves, and a failure shows the values.
// Check runs each test in a process of its own, with an empty working directory.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "util/result.h"

namespace sfpga::test {

struct Place {
  const char *file;
  int line;
};

// The default argument of each helper below, where it stands for the caller's line.
constexpr Place here(const char *file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line};
}

// A file or folder of the source tree.
std::filesystem::path in_sources(const char *name);

int run_all();
bool register_test(const char *name, void (*body)(int), Place place = here()) noexcept;
[[noreturn]] void fail_test(const std::string &message, Place place = here());

inline void expect(bool condition, Place place = here()) {
  if (!condition) fail_test("the condition is false", place);
}

template <typename T>
void expect_eq(const T &actual, const std::type_identity_t<T> &expected, Place place = here()) {
  if (actual != expected) fail_test(fmt::format("got {}, expected {}", actual, expected), place);
}

inline void expect_text(std::string_view text, std::string_view part, Place place = here()) {
  if (text.find(part) != std::string_view::npos) return;
  fail_test(fmt::format("\"{}\" lacks \"{}\"", text, part), place);
}

template <typename T>
T value_of(Result<T> result, Place place = here()) {
  if (!result) fail_test(result.error().message, place);
  return take_value(result);
}

template <typename T>
void expect_error(const Result<T> &result, std::string_view part, Place place = here()) {
  if (result) fail_test(fmt::format("no error, expected \"{}\"", part), place);
  expect_text(result.error().message, part, place);
}

}  // namespace sfpga::test

#define TEST(name)                                                                \
  static void name(int /*iteration*/);                                            \
  [[maybe_unused]] static const bool name##_known = register_test(#name, (name)); \
  static void name(int /*iteration*/)
