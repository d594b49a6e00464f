// SPDX-License-Identifier: GPL-2.0-or-later
// The record in a job's AdminComment, which sacct keeps. slurm-fpga-formats(5) specifies it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/allocation.h"
#include "records/shared_text.h"

namespace sfpga {

struct Config;

struct RecordedDesign {
  std::string name;
  std::string sha256;   // Empty for an entry of fpga.yaml.
  std::string version;  // Of an entry in the catalogue's folder.
  std::string id = {};  // What the board read back, for a design that the job loaded itself.

  static RecordedDesign self_loaded(const std::string &id) {
    return {"self-loaded", "", "", plain_base_name(id)};
  }

  std::string label() const {
    return id.empty() ? Design::versioned_name(name, version) : name + ":" + id;
  }
  bool operator==(const RecordedDesign &) const = default;
};

// `designs` has one for all units or slots, or one for each. Gives "" if the nth has none.
inline std::string label_for(const std::vector<RecordedDesign> &designs, std::size_t nth) {
  const std::size_t index = designs.size() == 1 ? 0 : nth;
  return index < designs.size() ? designs[index].label() : "";
}

// The loads that a job has asked for while it ran.
struct LoadTally {
  std::uint64_t loads = 0;
  std::uint64_t ms = 0;

  bool operator==(const LoadTally &) const = default;
};

struct RecordedNode {
  std::string name;
  Strings units;
  std::optional<std::uint64_t> load_ms;
  std::string error;
  // In place of the job's designs, once those have changed here. An empty name is not known.
  std::vector<RecordedDesign> holds;
  Strings reused = {};                 // Those of `units` that held their design already.
  std::vector<unsigned> regions = {};  // How many each board among `units` has.
  LoadTally later = {};

  bool operator==(const RecordedNode &) const = default;
};

struct RecordedSlots {
  std::string pool;  // Empty for a job that got none.
  Strings slots;
  std::vector<RecordedDesign> designs;
  std::string node;  // That prepared them.
  std::optional<std::uint64_t> load_ms;

  std::string design_of(std::size_t slot) const { return label_for(designs, slot); }
  bool operator==(const RecordedSlots &) const = default;
};

struct JobRecord {
  std::string type;
  Channel channel = no_channel;
  std::vector<RecordedDesign> designs;
  std::vector<RecordedNode> nodes;
  std::size_t omitted_nodes = 0;  // Left out to stay within the size limit.
  std::string error;  // Why the job could not run: slurmctld's reason, or the first node's to fail.
  std::size_t preparing = 0;  // For a job on several nodes: those that are not ready yet.

  bool is_self_loaded = false;  // It had boards and named no design, or was seen to load its own.
  bool is_requeued = false;     // For its error, which is no mistake of the job's.
  Strings links;
  std::size_t omitted_links = 0;
  RecordedSlots remote;

  // The design in a node's nth unit, or empty.
  std::string design_of(const RecordedNode &node, std::size_t unit) const {
    return label_for(node.holds.empty() ? designs : node.holds, unit);
  }

  bool operator==(const JobRecord &) const = default;
};

inline constexpr std::size_t largest_job_record = 32768;

inline RecordedDesign recorded(const Design &design) {
  return {design.name(), design.sha256, design.version};
}
std::vector<RecordedDesign> recorded(const Designs &designs);
JobRecord record_of(const Allocation &allocation);
// For the accounts, which outlive fpga.yaml.
void note_regions(const Config &config, JobRecord &record);

std::string with_record(std::string_view comment, const JobRecord &record);
// Nothing if the comment has no record; an error if it has one that cannot be read.
Result<std::optional<JobRecord>> find_record(std::string_view comment);

}  // namespace sfpga
