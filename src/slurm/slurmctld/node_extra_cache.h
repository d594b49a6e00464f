// SPDX-License-Identifier: GPL-2.0-or-later
// Which units are out of service, by what each node's Extra says. Slurm has no hook for a change of
// a node, so it is looked at often.
#pragma once

#include <functional>
#include <unordered_map>

#include "records/allocation.h"
#include "records/node_extra.h"
#include "slurm/slurmctld/config.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The caller holds slurmctld's node lock: for reading where a member is const, else for writing.
class NodeExtraCache {
 public:
  // Whether follow() has something to do.
  bool is_stale(const ControllerConfig &config) const;
  // The same, but only for Slurm's counts of the nodes that have units out.
  bool has_lapsed() const;

  // Takes what has been written to Extra, puts the result back, and keeps the units that are out
  // from Slurm's scheduler.
  void follow(const ControllerConfig &config);
  void follow(const ControllerConfig &config, node_record_t &node);
  // Whether any unit has left service or returned since the last call.
  bool has_news() const { return has_news_; }
  bool take_news() { return std::exchange(has_news_, false); }

  // Whether some node may still have the channel up.
  bool withholds(Channel channel) const { return withheld_.contains(channel); }
  // For a job that has ended, this withholds its channel if one of its nodes may still have it up.
  void follow_teardown(const ControllerConfig &config, const Allocation &allocation);

  // As `sfpga drain` does, unless it is out of service already.
  void drain(const ControllerConfig &config, const std::string &node_name, const std::string &unit,
             const std::string &reason);

  const NodeExtra &extra_of(const std::string &node) const { return entry_of(node).extra; }
  // Not for its outages, which only follow() turns into counts.
  void amend(const ControllerConfig &config, const std::string &node_name,
             const std::function<void(NodeExtra &)> &change);

  bool has_outages() const { return impaired_nodes_ > 0; }
  // The bits under which these units are offered.
  const Bits &out_of(const std::string &node) const { return entry_of(node).out; }
  // With those whose board is at some other slow work.
  const Bits &cleaning_of(const std::string &node) const { return entry_of(node).cleaning; }
  // Each as "UNIT (REASON)".
  std::string describe(const std::string &node) const;

 private:
  // Slurm drops both with any update of a node, and so with each write of its Extra.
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
    std::string text;  // As we left it.
    NodeExtra extra;
    Bits out;
    Bits cleaning;
  };

  const Entry &entry_of(const std::string &node) const;
  void read_extra(node_record_t &node, Entry &entry, bool is_first);
  void note_withheld(const std::string &node, Channel channel);
  static void write_extra(node_record_t &node, Entry &entry);

  std::unordered_map<std::string, Entry> nodes_;  // Only those that have had an Extra.
  std::multiset<Channel> withheld_;
  std::size_t impaired_nodes_ = 0;  // Those that have units out of service.
  bool has_news_ = false;
};

}  // namespace sfpga::slurm
