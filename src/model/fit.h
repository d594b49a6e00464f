// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a design fits a unit, and which of its files go where. slurmctld asks with what a client
// sent, and the node again with what it read from the files and the hardware.
#pragma once

#include <map>
#include <tuple>

#include "model/design.h"

namespace sfpga {

// What a board says of its shell.
struct ShellFacts {
  Strings names;
  std::uint64_t rom_timestamp = 0;
};

struct Load {
  Part part = whole_board;
  Image image;
};

using Loads = std::vector<Load>;

// Gives the loads that put `design` into `part`, in order. A refusal quotes the values that differ.
// What neither side states is taken to fit, and of a model's shells any one will do.
Result<Loads> plan_loads(const Design &design, const Model &model, Part part,
                         const ShellFacts &found = {});

std::string misfit_message(const Design &design, const std::string &unit, const Model &model,
                           const Error &refusal);

// Calls plan_loads(), and fails with the misfit_message().
Result<Loads> plan_for_unit(const Design &design, const std::string &unit, const Model &model,
                            Part part, const ShellFacts &found = {});

// Gives the node features for a shell that is known by `shells`: its names, or else its first id.
Strings features_of_shells(const Strings &shells);

// Gives the shells that have most of `features`, which are all if none has any.
std::vector<ShellChoice> shells_named(const Model &model, const Strings &features);

// Tells whether a board that reports `found` can have that shell.
bool may_have_shell(const ShellChoice &shell, const ShellFacts &found);

// Fails if the board has an id of another shell than the model declares, or none of its choices.
Status check_declared_shell(const Model &model, const ShellFacts &found);

// A cache of the verdicts of plan_loads(), since most units are alike.
class DesignFit {
 public:
  // Of a model's shells only the shells_named() by `features` count.
  explicit DesignFit(const Designs &designs, Strings features = {})
      : designs_(designs), features_(std::move(features)) {}

  bool all_fit(const Model &model, Part part);
  // Checks the design that is meant for a job's nth unit on a node.
  const Status &check(std::size_t nth, const Model &model, Part part);

 private:
  const Designs &designs_;
  Strings features_;
  std::map<std::tuple<std::size_t, std::string, Part>, Status> verdicts_;
};

}  // namespace sfpga
