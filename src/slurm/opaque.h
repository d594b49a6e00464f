// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's internal types, for the plugins to pass through without looking inside.
#pragma once

#include <slurm/slurm.h>

#include <cstdint>

struct job_record;

namespace sfpga {
struct Allocation;
}  // namespace sfpga

namespace sfpga::slurm {

// These stand for buf_t and step_record_t, which have no struct tag to declare.
struct Buffer;
struct Step;

}  // namespace sfpga::slurm

#define SLURM_SERIES_FROM(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

// What Slurm's loader looks up in every plugin.
#define SFPGA_PLUGIN(name, type)              \
  extern "C" const char plugin_name[] = name; \
  extern "C" const char plugin_type[] = type; \
  extern "C" const std::uint32_t plugin_version = SLURM_VERSION_NUMBER
