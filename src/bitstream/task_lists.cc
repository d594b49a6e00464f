// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/task_lists.h"

#include "bitstream/digest.h"
#include "model/json.h"
#include "slurm_text/job_options.h"
#include "util/document.h"

namespace sfpga {
namespace {

constexpr unsigned list_version = 1;
constexpr std::uint64_t tasks_on_a_page = 250;

using Pages = std::map<std::string, Designs>;

std::uint64_t task_of(const Design &design) { return parse_unsigned(design.task).value_or(0); }

std::string page_of(const Design &design) {
  return std::to_string(task_of(design) / tasks_on_a_page);
}

Result<std::string> keep_pages(const Pages &pages, const Snapshots &snapshots) {
  Fields index;
  for (const auto &[page, designs] : pages) {
    const std::string text = encode_document(list_version, designs);
    if (user_files(TRY(decode_document<Designs>("a list", list_version, text))) !=
        user_files(designs))
      return fail("the path {} is not valid UTF-8; rename it", quote(designs.front().path));
    index[page] = TRY(snapshots.keep_text(text));
  }
  return snapshots.keep_text(encode_document(list_version, index));
}

template <typename T>
Result<T> read_kept(const std::string &folder, const std::string &sha256) {
  const std::string file = snapshot_file(folder, sha256);
  const std::string text = TRY(read_regular_file(file));
  if (TRY(digest_text(text)) != sha256) return fail("{} has changed", quote(file));
  return decode_document<T>(file, list_version, text);
}

Design standing_in_for(Design design, const std::string &list, const Snapshots &snapshots) {
  design.list = list;
  design.snapshots = snapshots.folder();
  design.sha256.clear();
  for (Image &image : design.images) image.sha256 = image.overlay_sha256 = image.facts.uuid = "";
  return design;
}

// Two tasks have the same text if their designs fit the same units.
std::string likeness_of(Designs designs) {
  for (Design &design : designs) {
    design.task.clear();
    if (design.list.empty()) continue;
    design.path.clear();
    for (Image &image : design.images) {
      image.path = is_named_as_shell(image) ? "shell" : "";
      image.overlay = image.overlay.empty() ? "" : "overlay";
    }
  }
  return encode_document(list_version, designs);
}

// Tasks must come in rising order.
void add_task(std::vector<TaskRange> &ranges, std::uint64_t task) {
  if (!ranges.empty()) {
    auto &[first, last, step] = ranges.back();
    if (first == last) step = task - last;
    if (task - last == step) {
      last = task;
      return;
    }
  }
  ranges.push_back({task, task, 1});
}

}  // namespace

Result<Designs> list_apart(const Designs &designs, std::string_view option,
                           const Snapshots &snapshots) {
  const Strings words = split(option);
  const auto is_listed = [&](std::size_t nth) {
    return designs[nth].is_users_own() && names_task(words[nth % words.size()]);
  };
  std::vector<Pages> pages(words.size());
  for (std::size_t nth = 0; nth < designs.size(); ++nth) {
    if (is_listed(nth)) pages[nth % words.size()][page_of(designs[nth])].push_back(designs[nth]);
  }
  Strings lists;
  for (const Pages &of_word : pages)
    lists.push_back(of_word.empty() ? "" : TRY(keep_pages(of_word, snapshots)));

  std::map<std::string, Designs> kinds;
  for (std::size_t nth = 0; nth < designs.size();) {
    Designs own;
    for (std::size_t word = 0; word < words.size(); ++word, ++nth) {
      own.push_back(is_listed(nth) ? standing_in_for(designs[nth], lists[word], snapshots)
                                   : designs[nth]);
      const std::string name = (Path(words[word]) / "").parent_path().filename();
      if (is_listed(nth) && names_task(name)) own.back().pattern = name;
    }
    for (Design &design : kinds.try_emplace(likeness_of(own), own).first->second)
      add_task(design.tasks, task_of(own.front()));
  }
  return flattened(kinds, [](const auto &kind) { return kind.second; });
}

Result<Design> look_up_in_list(const Design &standing_in) {
  Fields index = TRY(read_kept<Fields>(standing_in.snapshots, standing_in.list));
  Designs page;
  if (const std::string &sha256 = index[page_of(standing_in)]; is_digest(sha256))
    page = TRY(read_kept<Designs>(standing_in.snapshots, sha256));
  const auto found = std::ranges::find(page, standing_in.task, &Design::task);
  if (found == page.end() || !found->is_users_own())
    return fail("it has no file for the task {}", standing_in.task);
  found->list = standing_in.list;
  return *found;
}

}  // namespace sfpga
