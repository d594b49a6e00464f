// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/resolve.h"

#include <pwd.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "bitstream/bundle.h"
#include "bitstream/catalog.h"
#include "model/fit.h"
#include "slurm_text/job_options.h"
#include "util/nearest.h"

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
    design = TRY(Catalog(config).versions(name)).back().design;
  }
  if (!design) return design;
  // The node reads the catalogue itself, so only what slurmctld needs is sent.
  for (Image &image : design->images) {
    image.path = plain_base_name(image.path);
    image.overlay = plain_base_name(image.overlay);
    image.sha256 = image.overlay_sha256 = "";
  }
  return design;
}

// Gives nothing for a user who does not exist. An empty name means the caller.
std::optional<Path> home_of(const std::string &user) {
  const char *own = user.empty() ? std::getenv("HOME") : nullptr;
  // A change of user can leave the previous user's HOME behind.
  if (own != nullptr && *own == '/' && (access(own, X_OK) == 0 || errno != EACCES)) return own;
  const passwd *account = user.empty() ? getpwuid(geteuid()) : getpwnam(user.c_str());
  return account != nullptr ? std::optional<Path>(account->pw_dir) : std::nullopt;
}

// An empty `folder` means this process's working directory.
Result<Path> as_seen_from(const Path &folder, const std::string &word) {
  if (!word.starts_with('~')) return folder / word;
  const std::size_t slash = std::min(word.find('/'), word.size());
  const std::string user = word.substr(1, slash - 1);
  const std::optional<Path> home = user.size() < LOGIN_NAME_MAX ? home_of(user) : std::nullopt;
  if (home && home->is_absolute()) return Path(home->native() + word.substr(slash));
  if (home || user.empty()) return fail("{}: that user has no home folder", quote(word));
  // A file or folder may have a name that starts with '~'.
  if (slash == word.size() || path_exists(folder / word.substr(0, slash))) return folder / word;
  return fail("{}: there is no user {}", quote(word), quote(user));
}

Result<Path> full_path(const Path &given) {
  std::error_code code;
  Path path = std::filesystem::absolute(given, code);
  if (!path.has_filename()) path = path.parent_path();
  // A file keeps the name that the user gave. A folder is resolved, as its parents say what it is.
  if (!code && is_folder(path)) path = std::filesystem::canonical(path, code);
  if (code) return fail("cannot find {}: {}", quote(given.native()), code.message());
  return path;
}

// Reads each file once, however many units and tasks name it.
class Resolver {
 public:
  Resolver(const Config &config, const Submission &job) : config_(config), job_(job) {}

  Result<Designs> resolve(std::string_view option) {
    Designs designs;
    for (const std::string &word : option.empty() ? Strings{""} : split(option)) {
      if (!known_.contains(word)) known_[word] = TRY(resolve_word(word));
      designs.push_back(known_[word]);
    }
    return designs;
  }

  const std::string &warning() const { return warning_; }

 private:
  Result<Design> resolve_word(const std::string &word) {
    if (word.empty()) return fail("a name is missing; write DESIGN[,DESIGN...]");
    const Path path = TRY(as_seen_from(job_.working_dir, word));
    const Strings names = contains(word, '/') ? Strings{} : catalog_names();
    if (const auto entry = parse_catalog_name(word); entry && contains(names, entry->first)) {
      // A group could otherwise take the name of anyone's file.
      if (const auto part = Catalog(config_).part_of(entry->first); part && path_exists(path)) {
        return fail(
            "{0} is both a file {3} and a design of the group {1}; write ./{2} for the file, or "
            "add @VERSION",
            quote(word), part->group_name(), word, where());
      }
      return from_catalog(entry->first, entry->second, config_);
    }
    if (!path_exists(path)) TRY(check_missing(word, names));
    Design design;
    design.path = TRY(full_path(path));
    design.binds_at_start = job_.binding == Binding::at_start;
    if (design.binds_at_start) return design;
    design.images = TRY(read_images(design.path, Hashing::yes, config_.site_formats));
    design.sha256 = TRY(digest_of_design(design.images));
    design.is_reusable = TRY(says_reusable(design.path));
    return design;
  }

  // Fails if there is more to say than that a file cannot be opened.
  Status check_missing(const std::string &word, const Strings &names) {
    std::error_code code;
    const bool is_only_here = !job_.working_dir.empty() && path_exists(word);
    const std::string mistake =
        is_only_here
            ? fmt::format(
                  "{} is not {}, where the job starts; for the one in this folder, write {}",
                  quote(word), where(), quote(std::filesystem::absolute(word, code).native()))
            : "";
    if (job_.binding == Binding::at_start) {
      if (warning_.empty()) warning_ = is_only_here ? mistake : warning_about(word, names);
      return {};
    }
    if (is_only_here) return fail("{}", mistake);
    if (word.starts_with("./") && contains(catalog_names(), word.substr(2))) {
      return fail("{} is no file {}{}; a catalogue name has no slash", quote(word), where(),
                  did_you_mean(word.substr(2)));
    }
    if (contains(word, '/')) return {};
    return fail("{} is neither a catalogue design nor a file {}{}; {}", quote(word), where(),
                hint_at_design(word, names, job_.working_dir), describe_catalog(names));
  }

  // A file that is yet to be built has an extension, and may well be named after a design.
  static std::string warning_about(const std::string &word, const Strings &names) {
    const std::string hint = contains(word, '.') ? "" : did_you_mean(word, names);
    if (hint.empty()) return "";
    return fmt::format(
        "{} is not in the catalogue{}, so it is taken for a file that is yet to be made",
        quote(word), hint);
  }

  const Strings &catalog_names() {
    if (!catalog_names_) catalog_names_ = Catalog(config_).names();
    return *catalog_names_;
  }

  std::string where() const {
    return job_.working_dir.empty() ? "here" : "in " + quote(job_.working_dir.native());
  }

  const Config &config_;
  const Submission job_;
  std::map<std::string, Design> known_;
  std::optional<Strings> catalog_names_;
  std::string warning_;
};

}  // namespace

Result<Path> design_path(const std::string &word) {
  return as_seen_from({}, word).and_then(full_path);
}

std::string hint_at_design(const std::string &word, const Strings &catalog_names,
                           const Path &folder) {
  Strings names = catalog_names;
  append(names, some_names_in(folder));
  const Strings several = word.size() <= NAME_MAX ? split(word, ";:+ ") : Strings{};
  const auto exists = [&names](const std::string &name) { return contains(names, name); };
  if (several.size() > 1 && std::ranges::all_of(several, exists))
    return did_you_mean(join(several));
  const std::size_t at = word.find('@');
  const std::string name =
      at == std::string::npos ? "" : nearest_name(word.substr(0, at), catalog_names);
  return name.empty() ? did_you_mean(word, names) : did_you_mean(name + word.substr(at));
}

Result<Designs> resolve_designs(std::string_view option, const Config &config) {
  return Resolver(config, {}).resolve(option);
}

Designs designs_to_try(const Config &config, const Model &model, Part part, std::size_t most) {
  Designs designs;
  for (const std::string &name : Catalog(config).names()) {
    if (designs.size() == most) break;
    const Result<Design> design = from_catalog(name, "", config);
    if (design && !design->is_from_group && !design->images.empty() &&
        plan_loads(*design, model, part)) {
      designs.push_back(*design);
    }
  }
  return designs;
}

Result<JobDesigns> resolve_for_job(std::string_view option, const Config &config,
                                   const Submission &job) {
  Resolver resolver(config, job);
  if (!names_task(option)) {
    Designs designs = TRY(resolver.resolve(for_task(option, 0)));
    return JobDesigns{std::move(designs), resolver.warning()};
  }
  if (job.array.empty())
    return fail("%a stands for an array's task id, and needs --array; %% is a percent sign");
  constexpr std::size_t most_tasks = 200000;
  Designs designs;
  const std::vector<std::uint64_t> tasks = TRY(parse_array_tasks(job.array, most_tasks));
  for (std::size_t done = 0; const std::uint64_t task : tasks) {
    if (job.on_task) job.on_task(++done, tasks.size());
    for (Design &design :
         TRY(within(fmt::format("task {}", task), resolver.resolve(for_task(option, task))))) {
      design.task = std::to_string(task);
      designs.push_back(std::move(design));
    }
  }
  return JobDesigns{std::move(designs), resolver.warning()};
}

}  // namespace sfpga
