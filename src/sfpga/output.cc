// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/output.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

namespace sfpga::cli {

void print_json(const Json &report) {
  Json versioned{{"version", 1}};
  versioned.update(report);
  fmt::print("{}\n", versioned.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_table(const std::vector<Strings> &rows, const Painter &paint) {
  const auto shown = [](const std::string &cell) { return cell.empty() ? "-" : on_one_line(cell); };
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const Strings &row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], shown(row[i]).size());
  }
  widths.back() = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    Strings cells;
    for (const std::string &cell : rows[row]) {
      const std::string padded = fmt::format("{:<{}}", shown(cell), widths[cells.size()]);
      cells.push_back(paint ? paint(row, cells.size(), padded) : padded);
    }
    fmt::print("{}\n", join(cells, "  "));
  }
}

void print_csv(const std::vector<Strings> &rows) {
  for (const Strings &row : rows) {
    Strings fields;
    for (const std::string &cell : row) {
      std::string field = on_one_line(cell);
      // Users name their files, and a spreadsheet would run one that starts like a formula.
      if (field.find_first_of("=+-@") == 0) field.insert(field.begin(), '\'');
      if (field.find_first_of(",\"") != std::string::npos)
        field = '"' + join(split(field, "\""), "\"\"") + '"';
      fields.push_back(field);
    }
    fmt::print("{}\n", join(fields));
  }
}

void warn(const std::string &text) { fmt::print(stderr, "sfpga: warning: {}\n", text); }

std::string time_text(std::int64_t time) {
  return time != 0 ? fmt::format("{:%FT%T}", fmt::localtime(static_cast<std::time_t>(time))) : "";
}

Json text_or_null(const std::string &text) { return text.empty() ? Json() : Json(text); }

void print_links(bool as_json, const Strings &links, std::size_t omitted) {
  if (as_json) return print_json({{"links", links}, {"omitted_links", omitted}});
  for (const std::string &link : links) fmt::print("{}\n", on_one_line(link));
  if (omitted > 0) fmt::print("and {} more links\n", omitted);
}

}  // namespace sfpga::cli
