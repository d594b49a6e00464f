// SPDX-License-Identifier: GPL-2.0-or-later
// slurmctld's copy of our key in each node's Extra, and the units that are out of service by it.
// Slurm has no hook for a change of a node, so our thread polls.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "records/allocation.h"
#include "records/node_extra.h"
#include "slurm/slurmctld/config.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The caller holds slurmctld's node lock: for reading where a member is const, else for writing.
class NodeExtraCache {
 public:
  // Tells whether follow() has something to do.
  bool is_stale(const ControllerConfig &config) const;
  // Tells whether Slurm has dropped the counts that keep some unit out of service.
  bool has_lapsed() const;

  // Takes what has been written to Extra, writes the result back, and keeps the units that are out
  // of service from Slurm's scheduler.
  void follow(const ControllerConfig &config);
  void follow(const ControllerConfig &config, node_record_t &node);
  // These tell whether any unit has left service or returned since the last take_news().
  bool has_news() const { return has_news_; }
  bool take_news() { return std::exchange(has_news_, false); }

  // These are what nodes have said of jobs that have ended, each with the node's name.
  bool has_ended_jobs() const { return !ended_.empty(); }
  std::vector<std::pair<std::string, EndedJob>> take_ended_jobs() {
    return std::exchange(ended_, {});
  }

  // Lists the units that jobs hold, where PrivateData and Slurm's own list would hide some.
  void publish_held_units(const ControllerConfig &config);

  // Tells whether some node may still have the channel up.
  bool withholds(Channel channel) const { return withheld_.contains(channel); }
  // Gives each such channel, with a node that may.
  const std::multimap<Channel, std::string> &withheld() const { return withheld_; }
  // The node's sfpgad frees the channel once it finds it down.
  void withhold(const ControllerConfig &config, const std::string &node, Channel channel);
  // Withholds the channel of a job that has ended, if one of its nodes may still have it up.
  void follow_teardown(const ControllerConfig &config, const Allocation &allocation);

  // Drains a unit as `sfpga drain` does, unless it is out of service already.
  void drain(const ControllerConfig &config, const std::string &node_name, const std::string &unit,
             const std::string &reason);

  const NodeExtra &extra_of(const std::string &node) const { return entry_of(node).extra; }
  // `change` must leave the outages alone, since only follow() turns those into GRES counts.
  void amend(const ControllerConfig &config, const std::string &node_name,
             const std::function<void(NodeExtra &)> &change);

  bool has_outages() const { return impaired_nodes_ > 0; }
  // Gives the bits of the node's units that are out of service.
  const Bits &out_of(const std::string &node) const { return entry_of(node).out; }
  // Gives the bits of the units that are being cleaned, or whose board is at other slow work.
  const Bits &cleaning_of(const std::string &node) const { return entry_of(node).cleaning; }
  // Lists the node's outages, each as "UNIT (REASON)".
  std::string describe(const std::string &node) const;

 private:
  // A node's Reason and ResumeAfter. Slurm drops both with each write of the node's Extra.
  struct Remarks {
    std::uint32_t state_flags = 0;
    std::string reason;
    time_t reason_time = 0;
    std::uint32_t reason_uid = 0;
    time_t resume_after = 0;

    static Remarks of(const node_record_t &node);
    void restore(node_record_t &node) const;
    bool operator==(const Remarks &) const = default;
  };
  struct Entry {
    Remarks remarks;
    std::string text;  // This is the Extra as we left it.
    NodeExtra extra;
    Bits out;
    Bits cleaning;
  };

  const Entry &entry_of(const std::string &node) const;
  void read_extra(node_record_t &node, Entry &entry, bool is_first);
  void note_withheld(const std::string &node, Channel channel);
  void note_freed(const std::string &node, Channel channel);
  static void write_extra(node_record_t &node, Entry &entry);

  std::unordered_map<std::string, Entry> nodes_;  // Has only nodes that have had an Extra.
  std::multimap<Channel, std::string> withheld_;
  std::vector<std::pair<std::string, EndedJob>> ended_;
  std::size_t impaired_nodes_ = 0;  // Counts the nodes that have units out of service.
  bool has_news_ = false;
};

}  // namespace sfpga::slurm
