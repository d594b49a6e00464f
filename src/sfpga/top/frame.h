// SPDX-License-Identifier: GPL-2.0-or-later
// Lays a scene out in lines of a given width.
#pragma once

#include "sfpga/top/scene.h"

namespace sfpga::cli {

// Its text is printable ASCII, whatever jobs and sites have named things.
struct Span {
  std::string text;
  std::string state = {};  // It has that state's colour.
};

using Line = std::vector<Span>;
using Lines = std::vector<Line>;

class Frame {
 public:
  // `scene` must outlive this.
  Frame(const Scene &scene, std::size_t width);

  // These are the totals and the heading of the rows.
  Lines head() const;
  Line row(std::size_t nth) const;
  // These are the jobs that wait.
  Lines foot() const;

 private:
  Line totals() const;
  Line fitted(Line line) const;

  const Scene &scene_;
  const std::size_t width_;
  std::size_t node_width_ = 4;
  std::size_t unit_width_ = 4;
  std::size_t job_width_ = 3;
  std::size_t user_width_ = 4;
  std::size_t design_width_ = 6;
};

}  // namespace sfpga::cli
