// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/design.h"

namespace sfpga {

// These leave out what is empty: a job's designs travel in an environment variable.
void to_json(nlohmann::json &json, const Image &image);
void from_json(const nlohmann::json &json, Image &image);
void to_json(nlohmann::json &json, const Design &design);
void from_json(const nlohmann::json &json, Design &design);
void to_json(nlohmann::json &json, const ListedDesign &listed);
void from_json(const nlohmann::json &json, ListedDesign &listed);

}  // namespace sfpga
