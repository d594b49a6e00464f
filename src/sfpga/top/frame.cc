// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpga/top/frame.h"

#include <algorithm>
#include <cmath>

namespace sfpga::cli {
namespace {

constexpr std::size_t state_width = 9;
constexpr std::size_t temperature_width = 12;
constexpr std::size_t power_width = 7;

// Gives the text in `width` columns and a blank. A tilde shows that it was cut.
std::string cell(const std::string &text, std::size_t width) {
  return fmt::format("{:<{}} ", text.size() > width ? text.substr(0, width - 1) + "~" : text,
                     width);
}

// The names of nodes differ at their ends.
std::string node_cell(const std::string &name, std::size_t width) {
  return cell(name.size() > width ? "~" + name.substr(name.size() - width + 1) : name, width);
}

std::string bar(double part, double whole, std::size_t width) {
  const double share = whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
  const auto marks = static_cast<std::size_t>(std::ceil(share * static_cast<double>(width)));
  return fmt::format("[{:<{}}]", std::string(marks, '|'), width);
}

std::string job_of(const Row &row) {
  return row.holder && row.holder->job != 0 ? std::to_string(row.holder->job) : "";
}

Span temperature_of(const Row &row) {
  if (!row.temperature) return {cell("", temperature_width)};
  const double limit = row.temperature_limit > 0 ? row.temperature_limit : 100;
  const double degrees = *row.temperature;
  return {cell(fmt::format("{}{:4.0f}C", bar(degrees, limit, 5), degrees), temperature_width),
          degrees > limit        ? unit_state::unhealthy
          : degrees > limit - 15 ? unit_state::cleaning
                                 : unit_state::free};
}

}  // namespace

Frame::Frame(const Scene &scene, std::size_t width) : scene_(scene), width_(width) {
  const auto widen = [](std::size_t &column, const std::string &text, std::size_t most) {
    column = std::max(column, std::min(text.size(), most));
  };
  for (const Row &row : scene.rows) {
    widen(node_width_, row.node, std::max<std::size_t>(width / 4, 4));
    widen(unit_width_, row.name, 10);
    widen(job_width_, job_of(row), 10);
    if (row.holder) widen(user_width_, row.holder->user, std::max<std::size_t>(width / 10, 4));
  }
  constexpr std::size_t gaps = 7;
  const std::size_t others = node_width_ + unit_width_ + state_width + job_width_ + user_width_ +
                             temperature_width + power_width + gaps;
  design_width_ = std::clamp<std::size_t>(width - std::min(width, others), design_width_, 60);
}

Lines Frame::head() const {
  return {
      fitted(totals()),
      fitted({{cell("NODE", node_width_) + cell("UNIT", unit_width_) + cell("STATE", state_width) +
               cell("JOB", job_width_) + cell("USER", user_width_) + cell("DESIGN", design_width_) +
               cell("TEMPERATURE", temperature_width) +
               fmt::format("{:>{}}", "POWER", power_width)}})};
}

Line Frame::row(std::size_t nth) const {
  const Row &row = scene_.rows.at(nth);
  const Holder holder = row.holder.value_or(Holder{});
  Span what{holder.design};
  if (!row.holder && !row.out.reason.empty()) {
    what = {row.out.reason, row.state};
  } else if (!row.holder && row.regions > 0) {
    what = {
        fmt::format("{} {}/{}",
                    bar(static_cast<double>(row.used_regions), static_cast<double>(row.regions), 4),
                    row.used_regions, row.regions),
        row.used_regions > 0 ? unit_state::used : unit_state::blocked};
  }
  return fitted({{node_cell(row.node, node_width_) + cell(row.name, unit_width_)},
                 {cell(row.state, state_width), row.state},
                 {cell(job_of(row), job_width_) + cell(holder.user, user_width_)},
                 {cell(what.text, design_width_), what.state},
                 temperature_of(row),
                 {row.watts ? fmt::format("{:{}.1f}W", *row.watts, power_width - 1) : ""}});
}

Lines Frame::foot() const {
  Lines lines;
  const auto add = [&](const std::string &job, const std::string &user, const std::string &request,
                       const std::string &why) {
    lines.push_back(fitted({{cell(job, 8) + cell(user, 8) + cell(request, 12) + why}}));
  };
  if (scene_.waiting > 0) add("WAITING", "USER", "REQUEST", "WHY");
  for (const Waiter &one : scene_.waiters)
    add(std::to_string(one.job), one.user, one.request, one.why);
  if (scene_.waiting > scene_.waiters.size())
    lines.push_back(fitted({{fmt::format("and {} more", scene_.waiting - scene_.waiters.size())}}));
  return lines;
}

// Regions count, and boards that have none.
Line Frame::totals() const {
  std::size_t all = 0;
  std::size_t used = 0;
  std::size_t out = 0;
  std::optional<double> watts;
  for (const Row &row : scene_.rows) {
    if (row.watts) watts = watts.value_or(0) + *row.watts;
    if (row.holder) used += std::max<std::size_t>(row.regions, 1);
    if (row.regions > 0) continue;
    ++all;
    out += row.state == unit_state::unhealthy || row.state == unit_state::offline ? 1U : 0U;
  }
  all = std::max(all, used);
  return {{bar(static_cast<double>(used), static_cast<double>(all), 12), unit_state::used},
          {fmt::format(" {} of {} used, ", used, all)},
          {fmt::format("{} out", out), out > 0 ? unit_state::unhealthy : ""},
          {fmt::format(", {} waiting{}", scene_.waiting,
                       watts ? fmt::format(", {:.0f} W", *watts) : "")}};
}

Line Frame::fitted(Line line) const {
  std::size_t left = width_;
  for (Span &span : line) {
    span.text = printable(span.text.substr(0, left));
    left -= span.text.size();
  }
  return line;
}

}  // namespace sfpga::cli
