// SPDX-License-Identifier: GPL-2.0-or-later
// The record in a job's AdminComment, which sacct keeps. slurm-fpga-formats(5) specifies it.
#pragma once

#include <chrono>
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
  std::string sha256;   // This is empty for an entry of fpga.yaml.
  std::string version;  // Only an entry in the catalogue's folder has one.
  std::string id = {};  // The board read this back, after the job loaded a design itself.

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

// A load that a job has asked for while it ran.
struct LaterLoad {
  std::string unit;
  RecordedDesign design;
  std::string step;  // This is the step's id, or empty for `sfpga load`.
  std::int64_t time = 0;
  std::uint64_t ms = 0;
  std::uint64_t count = 1;  // In a long list, one entry also stands for later ones like it.

  bool operator==(const LaterLoad &) const = default;
};

struct LoadTally {
  std::uint64_t loads = 0;
  std::uint64_t ms = 0;
  std::vector<LaterLoad> list = {};  // It may lack some of those that are counted.

  void add(const LaterLoad &load);
  bool operator==(const LoadTally &) const = default;
};

struct ShellSwitch {
  std::string board;
  std::string from;
  std::string to;
  std::uint64_t ms = 0;

  bool operator==(const ShellSwitch &) const = default;
};

// Millijoules by unit. A unit whose energy is not known is absent.
using Energies = std::map<std::string, std::uint64_t>;

struct RecordedNode {
  std::string name;
  Strings units;
  std::optional<std::uint64_t> load_ms;
  std::string error;
  // These replace the job's designs once those have changed here. An empty name means unknown.
  std::vector<RecordedDesign> holds;
  Strings reused = {};                 // These of `units` had their design already.
  std::vector<unsigned> regions = {};  // Each board among `units` has so many.
  LoadTally later = {};
  std::vector<ShellSwitch> switches = {};
  Strings unloaded = {};  // The job ended before these of `units` were loaded.
  Energies energy_mj = {};

  bool operator==(const RecordedNode &) const = default;
};

struct RecordedSlots {
  std::string pool;  // This is empty for a job that got no slots.
  Strings slots;
  std::vector<RecordedDesign> designs;
  std::string node;  // This node prepared the slots.
  std::optional<std::uint64_t> load_ms;

  std::string design_of(std::size_t slot) const { return label_for(designs, slot); }
  bool operator==(const RecordedSlots &) const = default;
};

struct JobRecord {
  std::string type;
  Channel channel = no_channel;
  std::vector<RecordedDesign> designs;
  std::vector<RecordedNode> nodes;
  std::size_t omitted_nodes = 0;  // So many were left out to stay within the size limit.
  std::string error;  // This is slurmctld's reason why the job cannot run, or the first node's.
  std::size_t preparing = 0;  // In a job on several nodes, so many are not ready yet.

  bool is_self_loaded = false;  // The job had boards and named no design, or loaded its own.
  bool is_requeued = false;     // The job is requeued for its error, which is not its own mistake.
  Strings links;
  std::size_t omitted_links = 0;
  RecordedSlots remote;

  std::string design_of(const RecordedNode &node, std::size_t unit) const {
    return label_for(node.holds.empty() ? designs : node.holds, unit);
  }

  bool operator==(const JobRecord &) const = default;
};

// It rounds up, so that a job which has used any energy never reads 0.
inline std::uint64_t joules_in(std::uint64_t mj) { return (mj + 999) / 1000; }

// Gives nothing unless the energy of all the job's units is known.
std::optional<std::uint64_t> energy_mj_of(const JobRecord &record);

// What a node knows of a job only after its end, when Slurm takes no more reports on it.
struct EndedJob {
  JobRun job;
  Energies energy_mj = {};
  Strings loaded = {};  // These units were loaded for its start, which took `load_ms` together.
  std::uint64_t load_ms = 0;
  std::uint64_t later_loads = 0;
  std::uint64_t later_ms = 0;

  bool operator==(const EndedJob &) const = default;
};

// A node tries to tell that for so long, and slurmctld listens for as long.
inline constexpr std::chrono::minutes time_to_tell_of_an_end(10);

// It can be repeated.
void apply_end(const std::string &node, const EndedJob &ended, JobRecord &record);

inline constexpr std::size_t largest_job_record = 32768;

inline RecordedDesign recorded(const Design &design) {
  return {design.name(), design.sha256, design.version};
}
std::vector<RecordedDesign> recorded(const Designs &designs);
JobRecord record_of(const Allocation &allocation);

std::string with_record(std::string_view comment, const JobRecord &record);
// Gives nothing if the comment has no record, and fails if it has one that cannot be read.
Result<std::optional<JobRecord>> find_record(std::string_view comment);

}  // namespace sfpga
