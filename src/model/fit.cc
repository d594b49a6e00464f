// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/fit.h"

namespace sfpga {
namespace {

// A shell has names of several kinds, and only those of one kind can be compared.
enum class NameKind { uuid, short_id, name };

NameKind kind_of(const std::string &name) {
  if (is_uuid(name)) return NameKind::uuid;
  return name.size() == 8 && is_hex(to_lower(name)) ? NameKind::short_id : NameKind::name;
}

Strings names_of_kind(const Strings &names, NameKind kind) {
  const auto is_of_kind = [kind](const std::string &name) { return kind_of(name) == kind; };
  return transformed(filtered(names, is_of_kind), canonical_id);
}

std::string quote_all(const Strings &texts) { return join(transformed(texts, quote), ", "); }

// An id that the board itself gives overrules the site's. A name may be one that the site made up.
Status check_shell(const std::string &needed, const Model &model, const ShellFacts &found) {
  const NameKind kind = kind_of(needed);
  Strings present = names_of_kind(found.names, kind);
  if (present.empty() || kind == NameKind::name) {
    for (const std::string &name : names_of_kind(model.shells, kind)) {
      if (!contains(present, name)) present.push_back(name);
    }
  }
  if (present.empty() || contains(present, canonical_id(needed))) return {};
  return fail("it is built for the shell {}, and the board has {}", quote(canonical_id(needed)),
              quote_all(present));
}

bool is_checked_xclbin(const Image &image, const Model &model) {
  return image.facts.format == image_format::xclbin && model.can.needs_true_xclbin;
}

Status check_shells(const Image &image, const Model &model, const ShellFacts &found) {
  for (const std::string &needed : image.facts.shells) TRY(check_shell(needed, model, found));
  if (!image.shell.empty()) TRY(check_shell(image.shell, model, found));
  // Alveo's driver would let an xclbin through that names no interface at all.
  const Strings interfaces =
      names_of_kind(found.names.empty() ? model.shells : found.names, NameKind::uuid);
  if (is_checked_xclbin(image, model) && image.facts.shells.empty() && !interfaces.empty()) {
    return fail(
        "it is built for the platform {}, which has no interface uuid, and the board has {}",
        quote(image.facts.platform), quote_all(interfaces));
  }
  const std::uint64_t stamp = image.facts.rom_timestamp;
  if (stamp != 0 && found.rom_timestamp != 0 && stamp != found.rom_timestamp) {
    return fail("it is built for the shell with timestamp {}, and the board has {}", stamp,
                found.rom_timestamp);
  }
  return {};
}

Status check_part(const ImageFacts &facts, const Model &model) {
  if (!facts.part.empty() && !model.part.empty() && !is_same_part(facts.part, model.part)) {
    return fail("it is built for the part {}, and the board has {}", quote(facts.part),
                quote(model.part));
  }
  if (facts.idcode.empty() || model.idcode.empty() || facts.idcode == model.idcode) return {};
  const auto named = [](const std::string &idcode, const std::string &given) {
    const std::string part = given.empty() ? part_of_idcode(idcode) : given;
    return quote(idcode) + (part.empty() ? "" : " of the part " + quote(part));
  };
  return fail("it is built for the IDCODE {}, and the board has {}",
              named(facts.idcode, facts.part), named(model.idcode, model.part));
}

Status check_format(const Design &design, const ImageFacts &facts, const Abilities &can) {
  const std::string &format = facts.format;
  if (!format.empty() && !contains(can.formats, format)) {
    const std::string hint = conversion_hint(format);
    return fail("it is of the format {}, and the board takes {}{}", quote(format),
                quote_all(can.formats), hint.empty() ? "" : "; it is " + hint);
  }
  if (format == image_format::svf && !design.is_approved()) {
    return fail(
        "it is an SVF file, which could write flash and is taken only from root's part of the "
        "catalogue");
  }
  if (facts.extent == image_extent::partial && !can.takes_partials)
    return fail("it is a 'partial' image, and {} takes only a 'full' one", can.hardware);
  if (can.loads_inner_gbs && contains(image_format::of_oneapi(), format) && !facts.for_emulation &&
      facts.extent != image_extent::partial)
    return fail("it has no .gbs inside, so it is not built for a card under OPAE");
  return {};
}

Status check_device(const Design &design, const Image &image, const Model &model) {
  const ImageFacts &facts = image.facts;
  if (!image.model.empty() && image.model != model.name) {
    return fail("it is for the model {}, and the board is a {}", quote(image.model),
                quote(model.name));
  }
  const Abilities &can = model.can;
  TRY(check_part(facts, model));
  TRY(check_format(design, facts, can));
  if (facts.for_emulation && !can.is_emulated) {
    return fail("it is built for emulation, not for hardware");
  }
  if (facts.extent == image_extent::none && is_checked_xclbin(image, model)) {
    return fail("it holds no bitstream, and is for the platform {}", quote(facts.platform));
  }
  // An overlay can describe any device to the kernel.
  if (!image.overlay.empty() && !design.is_approved() && can.applies_overlays &&
      !can.takes_users_overlays) {
    return fail(
        "it has a device-tree overlay, which this site takes only from root's part of its "
        "catalogue");
  }
  return {};
}

// AMD's partial images contain the addresses of one region. A .gbs goes into any.
bool is_tied_to_a_region(const ImageFacts &facts) {
  return contains(Strings{image_format::bit, image_format::bin, image_format::pdi}, facts.format);
}

Status check_region(const Image &image, const Model &model, Part region) {
  const ImageFacts &facts = image.facts;
  if (image.is_for_whole_board()) return fail("it is for a whole board, not for region {}", region);
  if (image.region().value_or(region) != region) {
    return fail("it is for region {}, not for region {}", image.slot, region);
  }
  if (model.can.loads_inner_gbs && contains(image_format::of_oneapi(), facts.format))
    return fail("it is for oneAPI's runtime, which starts only on a whole board; take one");
  if (facts.extent == image_extent::full) {
    return fail("it is a 'full' image, and a region takes a 'partial' one; take a whole board");
  }
  const auto index = static_cast<std::size_t>(region);
  if (index < model.region_frames.size() && !facts.first_frame.empty()) {
    if (facts.first_frame == model.region_frames[index]) return {};
    return fail("it is built for the slot at frame {}, and region {} is at frame {}",
                quote(facts.first_frame), region, quote(model.region_frames[index]));
  }
  const bool is_in_doubt = !image.region() && is_tied_to_a_region(facts) && region_count(model) > 1;
  if (!is_in_doubt || !model.can.partials_fit_one_region) return {};
  return fail(
      "it is a partial image, which fits one slot only and does not say which; "
      "put it in a bundle that names its region");
}

// Says where an image that names no region goes, when the whole board is the job's.
Result<Part> place_on_board(const Image &image, const Model &model) {
  const ImageFacts &facts = image.facts;
  const Abilities &can = model.can;
  if (can.shell_is_partial && facts.extent == image_extent::full) {
    return fail("it is a 'full' image, and {} loads a 'partial' one such as shell_top.bin",
                can.hardware);
  }
  const bool is_shell = image.is_for_whole_board() || is_named_as_shell(image);
  if (can.shell_is_partial && !can.has_loadable_shell && is_shell)
    return fail("it is a shell, and this board's shell is fixed");
  if (image.is_for_whole_board() || facts.extent != image_extent::partial ||
      !is_tied_to_a_region(facts)) {
    return whole_board;
  }
  const auto frame = std::ranges::find(model.region_frames, facts.first_frame);
  if (frame != model.region_frames.end()) {
    return static_cast<Part>(frame - model.region_frames.begin());
  }
  // To Coyote's driver a shell and a vFPGA look alike, and the wrong one hangs the card.
  if (can.shell_is_partial) {
    if (is_shell) return whole_board;
    return fail(
        "it is not called shell_top, so it may be for a vFPGA; give the build folder, or "
        "a bundle that names its region");
  }
  if (!can.partials_fit_one_region || region_count(model) == 0) return whole_board;
  TRY(check_region(image, model, 0));
  return 0;
}

class Planner {
 public:
  Planner(const Design &design, const Model &model, const ShellFacts &found)
      : design_(design), images_(images_of(design)), model_(model), found_(found) {}

  Result<Loads> plan(Part part) {
    if (part == whole_board) {
      plan_board();
    } else {
      plan_region(part);
    }
    if (!loads_.empty()) return loads_;
    if (refusals_.empty()) {
      return fail("it has images for {}, and none for {}", covered_slots(),
                  part == whole_board ? "this board" : fmt::format("region {}", part));
    }
    return fail("{}", join(refusals_, "; "));
  }

 private:
  void plan_region(Part region) {
    for (const Image &image : images_) {
      if (!image.slot.empty() && image.region() != region) continue;
      if (take(image, check_region(image, model_, region).map([region] { return region; }))) return;
    }
  }

  void plan_board() {
    for (const Image &image : images_) {
      if (image.region() || !take(image, place_on_board(image, model_))) continue;
      if (image.slot != shell_slot) return;
      has_own_shell_ = true;
      break;
    }
    // A shell that the design brings may have other regions than the site's.
    const Part regions = has_own_shell_ ? Part{most_regions} : region_count(model_);
    for (Part region = 0; region < regions; ++region) {
      if (!add_region_of_board(region)) return loads_.clear();
    }
  }

  // Gives false if the design has images for this region of this model, and none of them fits.
  bool add_region_of_board(Part region) {
    bool is_wanted = false;
    for (const Image &image : images_) {
      if (image.region() != region) continue;
      const Status fits = has_own_shell_ ? Status{} : check_region(image, model_, region);
      if (take(image, fits.map([region] { return region; }))) return true;
      is_wanted = is_wanted || image.model.empty() || image.model == model_.name;
    }
    return !is_wanted;
  }

  bool take(const Image &image, const Result<Part> &destination) {
    Status fits = check_device(design_, image, model_);
    if (fits && !has_own_shell_) fits = check_shells(image, model_, found_);
    if (fits && !destination) fits = Failure(destination.error());
    if (fits) {
      loads_.push_back({*destination, image});
    } else if (refusals_.size() < most_refusals) {
      const std::string which = images_.size() > 1 ? plain_base_name(image.path) + ": " : "";
      refusals_.push_back(which + fits.error().message);
    }
    return fits.has_value();
  }

  std::string covered_slots() const {
    const auto slot_of = [](const Image &image) {
      return image.region() ? "region " + image.slot : "a whole board";
    };
    return join(distinct(transformed(images_, slot_of)), ", ");
  }

  static constexpr std::size_t most_refusals = 3;

  const Design &design_;
  const Images images_;
  const Model &model_;
  const ShellFacts &found_;
  bool has_own_shell_ = false;
  Loads loads_;
  Strings refusals_;
};

}  // namespace

Result<Loads> plan_loads(const Design &design, const Model &model, Part part,
                         const ShellFacts &found) {
  if (model.shell_choices.empty()) return Planner(design, model, found).plan(part);
  Strings refusals;
  for (const ShellChoice &shell : model.shell_choices) {
    Result<Loads> loads = plan_loads(design, with_shell(model, shell), part, found);
    if (loads) return loads;
    refusals.push_back(loads.error().message);
  }
  return fail("{}", join(distinct(refusals), "; or "));
}

std::string misfit_message(const Design &design, const std::string &unit, const Model &model,
                           const Error &refusal) {
  return fmt::format("{} does not fit {} (model {}): {}", design.label(), unit, model.name,
                     refusal.message);
}

Result<Loads> plan_for_unit(const Design &design, const std::string &unit, const Model &model,
                            Part part, const ShellFacts &found) {
  Result<Loads> loads = plan_loads(design, model, part, found);
  if (loads) return loads;
  return fail("{}", misfit_message(design, unit, model, loads.error()));
}

Strings features_of_shells(const Strings &shells) {
  Strings names = names_of_kind(shells, NameKind::name);
  if (names.empty() && !shells.empty()) names.push_back(shells.front());
  return filtered(names, is_plain_name);
}

std::vector<ShellChoice> shells_named(const Model &model, const Strings &features) {
  const auto score = [&features](const ShellChoice &shell) {
    return std::ranges::count_if(shell.features,
                                 [&](const std::string &name) { return contains(features, name); });
  };
  std::ptrdiff_t best = 0;
  for (const ShellChoice &shell : model.shell_choices) best = std::max(best, score(shell));
  return filtered(model.shell_choices, [&](const auto &shell) { return score(shell) == best; });
}

bool may_have_shell(const ShellChoice &shell, const ShellFacts &found) {
  const Strings present = transformed(found.names, canonical_id);
  const auto is_present = [&](const std::string &id) {
    return contains(present, canonical_id(id));
  };
  // Two shells on one base have an id in common. A name may be one that the site made up.
  const auto is_not_denied = [&](const std::string &id) {
    return kind_of(id) == NameKind::name || names_of_kind(present, kind_of(id)).empty() ||
           is_present(id);
  };
  return present.empty() || (std::ranges::any_of(shell.ids, is_present) &&
                             std::ranges::all_of(shell.ids, is_not_denied));
}

Status check_declared_shell(const Model &model, const ShellFacts &found) {
  const auto is_shown = [&found](const ShellChoice &shell) { return may_have_shell(shell, found); };
  if (!model.shell_choices.empty() && std::ranges::none_of(model.shell_choices, is_shown)) {
    return fail("it has the shell {}, and not {}", quote_all(found.names),
                join(transformed(model.shell_choices, &ShellChoice::name), " or "));
  }
  for (const NameKind kind : {NameKind::uuid, NameKind::short_id}) {
    const Strings present = names_of_kind(found.names, kind);
    for (const std::string &declared : names_of_kind(model.shells, kind)) {
      if (present.empty() || contains(present, declared)) continue;
      return fail("it has the shell {}, and fpga.yaml says {}", quote_all(present),
                  quote(declared));
    }
  }
  return {};
}

bool DesignFit::all_fit(const Model &model, Part part) {
  for (std::size_t nth = 0; nth < designs_.size(); ++nth) {
    if (!check(nth, model, part)) return false;
  }
  return true;
}

const Status &DesignFit::check(std::size_t nth, const Model &model, Part part) {
  const std::size_t index = designs_.size() > 1 ? nth : 0;
  const auto [entry, is_new] = verdicts_.try_emplace({index, model.name, part});
  if (is_new && index < designs_.size()) {
    Model named = model;
    named.shell_choices = shells_named(model, features_);
    entry->second = plan_loads(designs_[index], named, part).map([](const Loads &) {});
  }
  return entry->second;
}

}  // namespace sfpga
