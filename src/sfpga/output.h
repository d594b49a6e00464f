// SPDX-License-Identifier: GPL-2.0-or-later
// Prints reports as JSON, tables and CSV.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

#include "util/text.h"

namespace sfpga::cli {

using Json = nlohmann::ordered_json;
using Painter =
    std::function<std::string(std::size_t row, std::size_t column, const std::string &cell)>;

// Adds the format version.
void print_json(const Json &report);
// Prints one line for each link, or a JSON report.
void print_links(bool as_json, const Strings &links, std::size_t omitted);
// The first row is the heading. An empty cell prints as "-".
void print_table(const std::vector<Strings> &rows, const Painter &paint = {});
// Follows RFC 4180, but with Unix's line ends.
void print_csv(const std::vector<Strings> &rows);

// Prints on standard error, also with --json.
void warn(const std::string &text);

// Formats seconds since 1970 as local time, as Slurm's commands do. Gives "" for 0.
std::string time_text(std::int64_t time);

// These two give JSON's null for empty text and for 0.
Json text_or_null(const std::string &text);
template <typename Number>
Json number_or_null(Number number) {
  return number != 0 ? Json(number) : Json();
}

}  // namespace sfpga::cli
