// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/resolve.h"

#include "bitstream/bundle.h"
#include "bitstream/catalog.h"

namespace sfpga {
namespace {

std::string describe_catalog(Strings names) {
  constexpr std::size_t most_listed = 20;
  if (names.empty()) return "the catalogue is empty";
  if (names.size() > most_listed) {
    names.resize(most_listed);
    names.emplace_back("...");
  }
  return "the catalogue has " + join(names, ", ");
}

Result<Design> from_catalog(const std::string &name, const std::string &version,
                            const Config &config) {
  Result<Design> design = Catalog(config).find(name, version);
  // The files that fpga.yaml names need exist only on the FPGA nodes.
  if (!design && version.empty() && config.catalog.contains(name)) {
    design = Design{};
    design->catalog_name = name;
  }
  if (!design) return design;
  // The node reads the catalogue itself, so only what slurmctld needs is sent.
  for (Image &image : design->images) {
    image.path = plain_base_name(image.path);
    image.sha256 = image.overlay = image.overlay_sha256 = "";
  }
  return design;
}

Result<Design> resolve_design(const std::string &word, const Config &config) {
  if (word.empty()) return fail("a name is missing; write DESIGN[,DESIGN...]");
  if (!contains(word, '/')) {
    const Strings names = Catalog(config).names();
    const auto entry = parse_catalog_name(word);
    if (entry && contains(names, entry->first)) {
      return from_catalog(entry->first, entry->second, config);
    }
    if (!path_exists(word)) {
      return fail("{} is neither a catalogue design nor a file here; {}", quote(word),
                  describe_catalog(names));
    }
  }
  Design design;
  design.path = TRY(design_path(word));
  design.images = TRY(read_images(design.path, Hashing::yes));
  design.sha256 = TRY(digest_of_design(design.images));
  return design;
}

}  // namespace

Result<Path> design_path(const std::string &word) {
  std::error_code code;
  Path path = std::filesystem::absolute(word, code);
  // A file keeps the name that the user gave it. A folder's parents say what it is.
  if (!code && is_folder(path)) path = std::filesystem::canonical(path, code);
  if (code) return fail("cannot find {}: {}", quote(word), code.message());
  return path;
}

Result<Designs> resolve_designs(std::string_view option, const Config &config) {
  Designs designs;
  std::map<std::string, Design> known;
  for (const std::string &word : option.empty() ? Strings{""} : split(option)) {
    if (!known.contains(word)) known[word] = TRY(resolve_design(word, config));
    designs.push_back(known[word]);
  }
  return designs;
}

}  // namespace sfpga
