// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga catalog: the designs that root has approved, and those that groups have.
#include "bitstream/catalog.h"

#include <fmt/chrono.h>
#include <unistd.h>

#include <set>

#include "bitstream/resolve.h"
#include "model/fit.h"
#include "sfpga/commands.h"
#include "sfpga/output.h"
#include "slurm/api/site_files.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

// Gives the GRES types that have a unit which the design fits.
Strings types_that_fit(const Config &config, const Design &design) {
  const Designs designs{design};
  DesignFit fit(designs);
  std::set<std::string> types;
  for (const NodeGroup &group : config.groups) {
    for (const auto &[unit, type] : group.layout.offers()) {
      if (fit.check(0, group.layout.model_of(unit), unit.part)) types.insert(type);
    }
  }
  return {types.begin(), types.end()};
}

Json describe_entry(const Config &config, const CatalogEntry &entry, bool is_default) {
  // A design that fpga.yaml lists may be readable only on the FPGA nodes.
  const Design design =
      entry.design.images.empty()
          ? Catalog(config).find(entry.design.catalog_name, "").value_or(entry.design)
          : entry.design;
  const auto part = Catalog(config).part_of(design.catalog_name);
  std::set<std::string> formats;
  for (const Image &image : design.images) formats.insert(image.facts.format);
  return {{"name", design.catalog_name},
          {"version", text_or_null(design.version)},
          {"default", is_default},
          {"formats", formats},
          {"fits", design.images.empty() ? Json() : Json(types_that_fit(config, design))},
          {"sha256", text_or_null(design.sha256)},
          {"added", entry.added != 0 ? Json(entry.added) : Json()},
          {"reusable", design.is_reusable},
          {"group", part ? Json(part->group_name()) : Json()},
          {"description", text_or_null(entry.description)}};
}

void print_entries(const Json &designs) {
  std::vector<Strings> table{
      {"NAME", "VERSION", "FORMAT", "FITS", "SHA256", "ADDED", "REUSABLE", "DESCRIPTION"}};
  for (const Json &design : designs) {
    const auto text = [&design](const char *key) {
      return design[key].is_string() ? design[key].get<std::string>() : "";
    };
    const std::string version = text("version");
    table.push_back({text("name"),
                     version + (!version.empty() && design["default"] == true ? "*" : ""),
                     join(design["formats"].get<Strings>()),
                     design["fits"].is_null() ? "?" : join(design["fits"].get<Strings>()),
                     text("sha256").substr(0, 12),
                     design["added"].is_null()
                         ? ""
                         : fmt::format("{:%F}", fmt::localtime(design["added"].get<std::time_t>())),
                     design["reusable"] == true ? "yes" : "no", text("description")});
  }
  print_table(table);
}

// Fails unless the caller may change the design `name`. With an empty name only root may.
Result<Config> config_for_change(const Options &options, const std::string &name = "") {
  Config config = TRY(slurm::load_config(options.config_file));
  if (geteuid() == 0 || (!name.empty() && Catalog(config).part_of(name))) return config;
  Strings parts;
  for (const GroupPart &part :
       name.empty() ? std::vector<GroupPart>{} : group_parts(config.catalog_dir))
    parts.push_back(fmt::format("; the group {} has the names {}.*", part.group_name(), part.name));
  return fail("only root can change the catalogue{}", join(parts, ""));
}

}  // namespace

Result<int> list_catalog(const Options &options) {
  const Config config = TRY(slurm::load_config(options.config_file));
  const Catalog catalog(config);
  Json designs = Json::array();
  int exit_code = 0;
  for (const std::string &name : catalog.names()) {
    const auto entries = catalog.versions(name);
    if (!entries) {
      warn(entries.error().message);
      if (!catalog.part_of(name)) exit_code = 1;
      continue;
    }
    for (const CatalogEntry &entry : *entries) {
      designs.push_back(describe_entry(config, entry, &entry == &entries->back()));
    }
  }
  options.json ? print_json({{"designs", designs}}) : print_entries(designs);
  return exit_code;
}

Result<int> add_to_catalog(const Options &options, const std::string &name,
                           const std::string &source, const std::string &description,
                           bool is_reusable) {
  const auto [plain_name, version] = TRY(parse_catalog_name(name));
  const Config config = TRY(config_for_change(options, plain_name));
  const CatalogEntry entry = TRY(
      with_progress("copying " + source,
                    [&, &plain_name = plain_name, &version = version]() -> Result<CatalogEntry> {
                      return Catalog(config).add(plain_name, version, TRY(design_path(source)),
                                                 description, is_reusable);
                    }));
  const Json added = describe_entry(config, entry, true);
  if (added["fits"].empty()) warn(entry.design.label() + " fits no unit that is on offer");
  options.json ? print_json(added) : fmt::print("added {}\n", entry.design.label());
  return 0;
}

Result<int> remove_from_catalog(const Options &options, const std::string &name) {
  const auto [plain_name, version] = TRY(parse_catalog_name(name));
  const Config config = TRY(config_for_change(options, plain_name));
  TRY(Catalog(config).remove(plain_name, version));
  options.json ? print_json({{"removed", name}}) : fmt::print("removed {}\n", name);
  return 0;
}

Result<int> delegate_catalog(const Options &options, const std::string &part,
                             const std::string &group) {
  TRY(delegate_part(TRY(config_for_change(options)).catalog_dir, part, group));
  options.json ? print_json({{"part", part}, {"group", group}})
               : fmt::print("the group {} has the names {}.*\n", group, part);
  return 0;
}

Result<int> revoke_catalog(const Options &options, const std::string &part) {
  const Path attic = TRY(revoke_part(TRY(config_for_change(options)).catalog_dir, part));
  options.json ? print_json({{"part", part}, {"moved_to", attic}})
               : fmt::print("revoked {}; its files are now in {}\n", part, attic.native());
  return 0;
}

}  // namespace sfpga::cli
