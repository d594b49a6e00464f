// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/json_program.h"

#include "process/program.h"

namespace sfpga {

using Json = nlohmann::json;

Result<Json> ask_json_program(const Strings &program, const std::string &operation, Json request) {
  constexpr unsigned contract_version = 1;
  request.update({{"version", contract_version}, {"operation", operation}});
  const ProgramOutput result = TRY(
      run_program(program, request.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"));
  const bool is_silent = trimmed(result.output).empty();
  Json reply = is_silent ? Json::object() : Json::parse(result.output, nullptr, false);
  const Json error = reply.is_object() ? reply.value("error", Json()) : Json();
  if (!error.is_null() && !error.is_string())
    return fail("{} answered {} in the wrong form: its error is no text", program[0], operation);
  if (error.is_string() && !error.get<std::string>().empty())
    return fail("{} says {}", program[0], quote(error.get<std::string>()));
  if (!result.succeeded) return fail("{}", result.complaint);
  if (reply.is_object()) return reply;
  return fail("{} answered {} with {}, which is not a JSON object", program[0], operation,
              quote(trimmed(result.output)));
}

}  // namespace sfpga
