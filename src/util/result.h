// SPDX-License-Identifier: GPL-2.0-or-later
// Errors as values.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <type_traits>
#include <utility>

namespace sfpga {

// Why something has failed, for the few callers that need more than the message.
enum class Cause {
  unspecified,
  timeout,
  node,       // The node is at fault, so the job may well run elsewhere or later.
  no_agent,   // The node is at fault: sfpgad is not running, or answers nothing.
  hung_load,  // A load has hung. The node is at fault, unless the design hangs boards.
  refused,    // The hardware did not take a design that passed every check. Either may be at fault.
};

// A sentence for the person who has to act on it: it names the file, unit or value at fault.
struct Error {
  std::string message;
  Cause cause = Cause::unspecified;
  std::string unit = {};  // This names the unit or slot whose load has failed, if any.
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;
using Failure = tl::unexpected<Error>;

template <typename... Args>
Failure fail(fmt::format_string<Args...> format, Args &&...args) {
  return Failure(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Fails like fail(), and appends the text for errno.
template <typename... Args>
Failure fail_errno(fmt::format_string<Args...> format, Args &&...args) {
  const std::error_code code(errno, std::generic_category());
  return fail("{}: {}", fmt::format(format, std::forward<Args>(args)...), code.message());
}

inline Failure due_to(Cause cause, const Failure &failure) {
  return Failure(Error{failure.value().message, cause, failure.value().unit});
}

// Puts `context` in front of a failure's message.
template <typename T>
Result<T> within(std::string_view context, Result<T> result) {
  if (!result) result.error().message = fmt::format("{}: {}", context, result.error().message);
  return result;
}

// Gives a failure's message, and "" for a success.
template <typename T>
std::string error_of(const Result<T> &result) {
  return result ? "" : result.error().message;
}

// Marks a failure as no mistake of the job's.
template <typename T>
Result<T> as_node_fault(Result<T> result) {
  if (!result) result.error().cause = Cause::node;
  return result;
}

template <typename T>
T take_value(Result<T> &result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace sfpga

// Gives the value of a Result, or returns its failure from the enclosing function.
#define TRY(...)                                                             \
  __extension__({                                                            \
    auto try_result = (__VA_ARGS__);                                         \
    if (!try_result) return ::sfpga::Failure(std::move(try_result.error())); \
    ::sfpga::take_value(try_result);                                         \
  })
