// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga inspect: what a file or a bundle is.
#include "bitstream/bundle.h"
#include "bitstream/catalog.h"
#include "bitstream/identify.h"
#include "bitstream/resolve.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "slurm/api/site_files.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

Json word_order_of(const Identity &identity) {
  const std::string &format = identity.facts.format;
  if (format != image_format::bin && format != image_format::bit) return {};
  return identity.is_word_swapped ? "swapped" : "normal";
}

// Fills in the image's digests too.
Result<Json> inspect_image(Image &image, const Strings &site_formats) {
  const FileDescriptor file = TRY(open_design_file(image.path));
  const auto [identity, sha256] =
      TRY(within(quote(image.path), sfpga::inspect(file.get(), image.path, site_formats)));
  image.sha256 = sha256;
  TRY(hash_overlay(image));
  const ImageFacts &facts = identity.facts;
  return Json{
      {"path", image.path},
      {"format", facts.format},
      {"sha256", sha256},
      {"size", identity.size},
      {"gzipped", identity.is_gzipped},
      {"uuid", text_or_null(facts.uuid)},
      {"name", text_or_null(identity.name)},
      {"part", text_or_null(facts.part.empty() ? part_of_idcode(facts.idcode) : facts.part)},
      {"idcode", text_or_null(facts.idcode)},
      {"platform", text_or_null(facts.platform)},
      {"interfaces", facts.shells},
      {"extent", text_or_null(facts.extent)},
      {"first_frame", text_or_null(facts.first_frame)},
      {"word_order", word_order_of(identity)},
      {"for_emulation", facts.for_emulation},
      {"model", text_or_null(image.model)},
      {"shell", text_or_null(image.shell)},
      {"region", image.region() ? Json(*image.region()) : text_or_null(image.slot)},
      {"overlay", text_or_null(image.overlay)}};
}

void print_fields(const Json &fields) {
  for (const auto &[key, value] : fields.items()) {
    if (value.empty() || value == false || key == "images") continue;
    const std::string text = value.is_string()  ? value.get<std::string>()
                             : value.is_array() ? join(value.get<Strings>(), ", ")
                             : value == true    ? "yes"
                                                : value.dump();
    fmt::print("{:<15}{}\n", key + ":", text);
  }
}

// A file wins over a catalogue name here, so that inspecting a file needs no fpga.yaml.
Result<Design> design_named(const Config &config, const std::string &word) {
  if (const auto name = parse_catalog_name(word); name && !path_exists(word)) {
    const Strings names = config.catalog_dir.empty() ? Strings{} : Catalog(config).names();
    if (contains(names, name->first)) return Catalog(config).find(name->first, name->second);
    if (!names.empty()) {
      return fail("{} is neither a catalogue design nor a file here{}", quote(word),
                  hint_at_design(word, names, {}));
    }
  }
  const Path path = TRY(design_path(word));
  Design design;
  design.images = TRY(list_images(path));
  design.is_reusable = TRY(says_reusable(path));
  return design;
}

}  // namespace

Result<int> inspect(const Options &options, const std::string &word) {
  const Config config = slurm::load_config(options.config_file).value_or(Config{});
  Design design = TRY(design_named(config, word));
  Images &images = design.images;
  Json entries = Json::array();
  for (Image &image : images)
    entries.push_back(TRY(with_progress(
        "reading " + image.path, [&] { return inspect_image(image, config.site_formats); })));
  const std::string sha256 = TRY(digest_of_design(images));
  Json report =
      sha256 == images[0].sha256
          ? entries[0]
          : Json{{"path", word}, {"format", "bundle"}, {"sha256", sha256}, {"images", entries}};
  report["reusable"] = design.is_reusable;
  if (options.json) {
    print_json(report);
    return 0;
  }
  print_fields(report);
  for (const Json &entry : report.value("images", Json::array())) {
    fmt::print("\n");
    print_fields(entry);
  }
  return 0;
}

}  // namespace sfpga::cli
