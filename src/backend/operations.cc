// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/operations.h"

#include <thread>

#include "bitstream/bundle.h"
#include "process/program.h"

namespace sfpga {
namespace {

Result<OpenImage> open_image(const Model &model, const Image &image, const std::string &label) {
  FileDescriptor file = TRY(open_regular_file(image.path));
  OpenImage opened{image, label, std::move(file), {}};
  opened.identity = TRY(identify(opened.file.get(), image.path, model.can.site_formats));
  if (opened.identity.is_gzipped) return fail("{} is gzipped; unpack it", quote(image.path));
  return opened;
}

enum class Purpose { blank, scrub };

std::string name_of(Purpose purpose) { return purpose == Purpose::blank ? "blank" : "scrub"; }

Status check_suits(const Model &model, Purpose purpose, const Load &load) {
  const Identity identity = TRY(open_image(model, load.image, "")).identity;
  const Abilities &can = model.can;
  if (purpose == Purpose::scrub)
    return make_backend({"", {"", "", model}, {}})->check_scrub_design(identity);
  // On Versal every image that Linux can load counts as partial.
  if (can.has_loadable_shell && !can.shell_is_partial && load.part == whole_board &&
      identity.facts.extent == image_extent::partial &&
      identity.facts.format != image_format::pdi) {
    return fail("it is a partial image, and would leave the rest of the board as it is");
  }
  return {};
}

Result<Loads> plan_covering(const Model &model, Purpose purpose, Part part,
                            const ShellFacts &shell) {
  Design design;
  design.catalog_name = name_of(purpose);
  design.images = TRY(read_images(purpose == Purpose::blank ? model.blank : model.scrub,
                                  Hashing::no, model.can.site_formats));
  Loads loads = TRY(plan_loads(design, model, part, shell));
  const auto has = [&loads](Part wanted) { return contains(loads, wanted, &Load::part); };
  for (const Load &load : loads) TRY(check_suits(model, purpose, load));
  if (has(part)) return loads;
  if (purpose == Purpose::blank && model.can.has_loadable_shell) {
    return fail("it has no image for the whole board");
  }
  for (Part region = 0; region < region_count(model); ++region) {
    if (!has(region)) return fail("it has no image for region {}", region);
  }
  return loads;
}

Result<Loads> plan_cleaning(const Model &model, Purpose purpose, Part part,
                            const ShellFacts &shell) {
  return within(fmt::format("the {} design of model {}", name_of(purpose), model.name),
                plan_covering(model, purpose, part, shell));
}

Result<Loads> load_for_cleaning(Backend &backend, Purpose purpose, Part part) {
  Loads loads = TRY(plan_cleaning(backend.model(), purpose, part, TRY(backend.probe()).shell));
  TRY(check_loads(backend, loads, name_of(purpose)));
  TRY(within("loading the " + name_of(purpose) + " design",
             run_loads(backend, loads, name_of(purpose))));
  return loads;
}

Status blank_part(Backend &backend, Part part) {
  if (backend.model().blank.empty()) return backend.blank(part);
  TRY(load_for_cleaning(backend, Purpose::blank, part));
  return {};
}

}  // namespace

Status check_loads(Backend &backend, const Loads &loads, const std::string &label) {
  for (const auto &[part, image] : loads)
    TRY(backend.check(part, TRY(open_image(backend.model(), image, label))));
  return {};
}

Status run_loads(Backend &backend, const Loads &loads, const std::string &label) {
  for (const auto &[part, image] : loads) {
    const OpenImage opened = TRY(open_image(backend.model(), image, label));
    TRY(backend.load(part, opened));
    // The emulator reads back the design's name and not its uuid, so it is not compared.
    const std::string &expected = opened.identity.facts.uuid;
    if (expected.empty() || backend.model().can.is_emulated) continue;
    const BoardState state = TRY(backend.read_back(RiskyReads::always));
    for (const Fault &fault : state.faults) {
      if (fault.needs_rebinding && parts_overlap(fault.part, part)) return fail("{}", fault.text);
    }
    if (!state.devices.error.empty()) return fail("{}", state.devices.error);
    if (!state.loaded.contains(part) ||
        canonical_id(state.loaded.at(part)) == canonical_id(expected))
      continue;
    return fail("the board reads back {}, and the file has {}", quote(state.loaded.at(part)),
                quote(expected));
  }
  return {};
}

Status clean_part(Backend &backend, Part part) {
  const Model &model = backend.model();
  if (model.cleaning == Cleaning::reset_only) return backend.reset(part);
  const Abilities &can = model.can;
  if (!can.needs_reset_to_load) TRY(blank_part(backend, part));
  // A load does all that the reset would, unless the board is too wedged to take it.
  const bool spares_reset = backend.reset_is_switched_off() && replaces_design(model);
  if (can.resets && !spares_reset) TRY(backend.reset(part));
  if (model.scrub == scrub_by_driver) return backend.scrub(part);
  if (!model.scrubs_by_design())
    return can.needs_reset_to_load ? blank_part(backend, part) : Status{};

  const Loads loads = TRY(load_for_cleaning(backend, Purpose::scrub, part));
  TRY(backend.scrub_with_loaded(TRY(open_image(model, loads.front().image, "scrub"))));
  std::this_thread::sleep_for(std::chrono::seconds(model.scrub_seconds));
  return blank_part(backend, part);
}

Status clean_around_design(Backend &backend, Part part) {
  const Model &model = backend.model();
  TRY(backend.reset(part));
  const bool scrubs = model.scrub == scrub_by_driver && model.cleaning != Cleaning::reset_only;
  return scrubs ? backend.scrub(part) : Status{};
}

Status switch_shell(Backend &backend, const ShellChoice &shell) {
  const Model &model = backend.model();
  if (!model.switch_program.empty()) {
    Fields fields = board_fields(backend.context());
    fields.insert({{"shell", shell.name}, {"image", shell.image}});
    TRY(run_site_program(model.switch_program, fields));
  } else {
    TRY(model.can.has_loadable_shell ? blank_part(backend, whole_board)
                                     : backend.load_shell(shell));
  }
  // The card may have left the bus meanwhile.
  BoardContext awaited = backend.context();
  awaited.board.model.shell_choices = {shell};
  return end_restoring(awaited, {});
}

// The driver resets each part as it is bound, and a design that missed one reset can miss them all.
// So a part that stays stuck gets another design, and the driver is bound once more.
Status rebind_board(Backend &backend, InUse in_use) {
  TRY(backend.rebind(in_use));
  const Model &model = backend.model();
  if (in_use == InUse::yes || (model.blank.empty() && !model.scrubs_by_design())) return {};
  const Purpose purpose = model.blank.empty() ? Purpose::scrub : Purpose::blank;
  const BoardState state = TRY(backend.probe());
  if (std::ranges::none_of(state.faults, &Fault::needs_rebinding)) return {};
  for (const Fault &fault : state.faults) {
    if (!fault.needs_rebinding) continue;
    for (const auto &[part, image] : TRY(plan_cleaning(model, purpose, fault.part, state.shell)))
      TRY(backend.load_stuck(part, TRY(open_image(model, image, name_of(purpose)))));
  }
  return backend.rebind(in_use);
}

Status check_cleaning_designs(const Model &model) {
  for (const ShellChoice &shell : model.shell_choices) {
    if (!shell.image.empty()) TRY(within("the shell " + shell.name, check_trusted(shell.image)));
    TRY(within("the shell " + shell.name, check_cleaning_designs(with_shell(model, shell))));
  }
  if (model.cleaning == Cleaning::reset_only || !model.shell_choices.empty()) return {};
  for (const Purpose purpose : {Purpose::blank, Purpose::scrub}) {
    if (purpose == Purpose::blank ? model.blank.empty() : !model.scrubs_by_design()) continue;
    for (const Part part : covered_parts(whole_board, region_count(model))) {
      TRY(plan_cleaning(model, purpose, part, {}));
    }
  }
  return {};
}

}  // namespace sfpga
