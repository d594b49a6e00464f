// SPDX-License-Identifier: GPL-2.0-or-later
// The half of a back end that touches no hardware: its section of fpga.yaml, and its abilities.
// Only this half is linked into Slurm's daemons. Each back end has it in its description.cc.
#pragma once

#include <nlohmann/json.hpp>

#include "backend_list.h"
#include "model/board.h"
#include "util/yaml.h"

namespace sfpga {

struct Description {
  // Gives the value for Model::settings. The model has its regions and its part already.
  Result<nlohmann::json> (*read_section)(const YamlNode &section, const Model &model);
  Abilities (*abilities)(const Model &model);
  bool needs_section = false;
};

#define DECLARE_DESCRIPTION(backend) \
  namespace backend {                \
  Description description();         \
  }
FOR_EACH_BACKEND(DECLARE_DESCRIPTION)
#undef DECLARE_DESCRIPTION

Strings backend_names();

// Fills in the settings and the abilities of a model. `map` is that model's entry in fpga.yaml.
Status read_backend_section(const YamlMap &map, Model &model);

// Fills in the abilities of a model that has its back end and its settings.
void note_abilities(Model &model);

template <typename Settings>
Settings backend_settings(const Model &model) {
  return model.settings.empty() ? Settings{}
                                : nlohmann::json::parse(model.settings).get<Settings>();
}

}  // namespace sfpga
