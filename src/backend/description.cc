// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/description.h"

#include <stdexcept>

namespace sfpga {
namespace {

Description description_of(const Model &model) {
#define FIND(name) \
  if (model.backend == #name) return name::description();
  FOR_EACH_BACKEND(FIND)
#undef FIND
  throw std::logic_error("the back end " + quote(model.backend) + " is not built in");
}

}  // namespace

Strings backend_names() {
#define NAME(name) std::string(#name),
  return {FOR_EACH_BACKEND(NAME)};
#undef NAME
}

Status read_backend_section(const YamlMap &map, Model &model) {
  const Description description = description_of(model);
  if (description.needs_section) TRY(map.require(model.backend));
  if (const auto section = map.find(model.backend))
    model.settings = TRY(description.read_section(*section, model)).dump();
  note_abilities(model);
  return {};
}

void note_abilities(Model &model) { model.can = description_of(model).abilities(model); }

}  // namespace sfpga
