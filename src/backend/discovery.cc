// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/discovery.h"

#include "backend/description.h"

namespace sfpga {
namespace {

Implementation implementation_of(const std::string &backend) {
#define FIND(name) \
  if (backend == #name) return name::implementation();
  FOR_EACH_BACKEND(FIND)
#undef FIND
  throw std::logic_error("the back end " + quote(backend) + " is not built in");
}

}  // namespace

std::unique_ptr<Backend> make_backend(BoardContext context) {
  const Implementation implementation = implementation_of(context.board.model.backend);
  return implementation.make(std::move(context));
}

Result<FoundBoards> list_boards(const std::string &node, const Model &model) {
  return implementation_of(model.backend).list_boards(node, model);
}

Status ask_for_part(FoundBoard &found) {
  return implementation_of(found.board.model.backend).ask_for_part(found);
}

FoundBoard found_board(const std::string &backend, const std::string &model_name,
                       const std::string &address, const HostDirs &host) {
  FoundBoard found;
  found.board.address = address;
  found.board.model.backend = backend;
  found.board.model.name = to_lower(plain_base_name(model_name));
  found.board.model.host = host;
  note_abilities(found.board.model);
  return found;
}

void complete_by_probe(FoundBoard &found, const std::string &node) {
  const auto state = make_backend({node, found.board, {}})->probe();
  if (state) found.state = *state;
  if (!state) found.state.devices.error = state.error().message;
  found.board.model.shells = found.state.shell.names;
}

void complete_by_read_back(FoundBoard &found, const Path &work_dir) {
  if (!implementation_of(found.board.model.backend).has_risky_reads) return;
  const auto state = make_backend({"", found.board, work_dir})->read_back(RiskyReads::unless_open);
  if (state) found.state.loaded = state->loaded;
}

FoundBoards discover_boards(const HostDirs &host) {
  FoundBoards boards;
  for (const std::string &backend : backend_names()) {
    if (const auto find = implementation_of(backend).find_in_sysfs) append(boards, find(host));
  }
  // Cables stay in the order of their ports.
  std::ranges::stable_sort(boards, {}, [](const FoundBoard &found) {
    return is_usb_name(found.board.address) ? "" : found.board.address;
  });
  return boards;
}

}  // namespace sfpga
