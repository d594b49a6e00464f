// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/staging.h"

#include <unistd.h>

#include "bitstream/bundle.h"
#include "bitstream/catalog.h"
#include "bitstream/digest.h"
#include "bitstream/formats/byte_range.h"
#include "bitstream/identify.h"
#include "sfpgad/hardware/worker.h"

namespace sfpga {
namespace {

// What was written may be shorter than the room that was reserved for it.
Status end_here(const FileDescriptor &file) {
  if (ftruncate(file.get(), lseek(file.get(), 0, SEEK_CUR)) == 0) return {};
  return fail_errno("cannot store a design");
}

class Stager {
 public:
  Stager(const StagingOrder &order, const std::vector<FileDescriptor> &files)
      : order_(order),
        catalog_(order.catalog_dir, order.listed_designs, order.site_formats),
        user_paths_(user_files({order.design})),
        files_(files),
        store_(order.store) {}

  Result<Design> stage() const {
    if (files_.size() != user_paths_.size()) return fail("the design's files were not all sent");
    Design design = TRY(as_approved());
    design.images = images_of(design);
    if (design.binds_at_start) TRY(hash_now(design));
    for (std::size_t index = 0; index < design.images.size(); ++index) {
      Image &image = design.images[index];
      // Two images of a bundle can have one name.
      const Path folder =
          Path(order_.folder) / (design.images.size() > 1 ? std::to_string(index) : "");
      if (is_wanted(image)) {
        TRY(make_directories(folder, 0755));
        TRY(stage_image(image, folder));
      } else {
        // The image stays in the list so that a refusal can name it.
        image.path = folder / "left-behind" / plain_base_name(image.path);
        image.overlay.clear();
        image.facts = {};
      }
    }
    return design;
  }

 private:
  // Of a catalogue design, nothing that the client said counts but its name and --fpga-reuse.
  Result<Design> as_approved() const {
    const Design &asked = order_.design;
    if (asked.is_users_own()) return asked;
    Design found = TRY(catalog_.find(asked.catalog_name, asked.version));
    if (!asked.sha256.empty() && asked.sha256 != found.sha256) {
      return fail("the catalogue's {} is not the one that was submitted", asked.label());
    }
    found.is_reuse_asked = asked.is_reuse_asked;
    return found;
  }

  int sent_file(const std::string &path) const {
    return files_
        .at(static_cast<std::size_t>(std::ranges::find(user_paths_, path) - user_paths_.begin()))
        .get();
  }

  // Hashes the design's files, as the client does at submission for any other design.
  Status hash_now(Design &design) const {
    const auto hash = [this](const std::string &path) {
      return within(quote(path), digest_bitstream(sent_file(path)));
    };
    for (Image &image : design.images) {
      image.sha256 = TRY(hash(image.path));
      if (!image.overlay.empty()) image.overlay_sha256 = TRY(hash(image.overlay));
    }
    design.sha256 = TRY(digest_of_design(design.images));
    return {};
  }

  std::string when_hashed() const {
    if (!order_.design.is_users_own()) return "it was added to the catalogue";
    if (order_.design.binds_at_start) return "the job started";
    return order_.design.snapshots.empty() ? "the job was submitted; submit it again"
                                           : "the job was submitted, and its snapshot is damaged "
                                             "or out of this node's reach; submit it again";
  }

  bool is_wanted(const Image &image) const {
    return std::ranges::any_of(order_.targets, [&image](const auto &target) {
      const auto &[model, part] = target;
      return (image.model.empty() || image.model == model) &&
             (image.slot.empty() || part == whole_board || image.region() == part);
    });
  }

  Status stage_image(Image &image, const Path &folder) const {
    const std::string source = image.path;
    const FileDescriptor copy =
        TRY(copy_file(image.path, image.sha256, folder / plain_base_name(source)));
    const Identity identity =
        TRY(within(quote(source), identify(copy.get(), image.path, order_.site_formats)));
    image.facts = identity.facts;
    if (identity.is_gzipped) TRY(within(quote(source), unpack(copy, identity.size, image)));
    if (!image.overlay.empty()) {
      TRY(copy_file(image.overlay, image.overlay_sha256, image.path + ".dtbo"));
    }
    return {};
  }

  // Makes `path` and `sha256` those of the copy. A digest that is given must be the copy's.
  Result<FileDescriptor> copy_file(std::string &path, std::string &sha256, const Path &to) const {
    const bool is_users = order_.design.is_users_own();
    const FileDescriptor approved =
        is_users ? FileDescriptor() : TRY(catalog_.open(order_.design.catalog_name, path));
    if (auto known = take_from_cache(sha256, to)) {
      path = to;
      return std::move(*known);
    }
    const int source = is_users ? sent_file(path) : approved.get();
    FileDescriptor copy =
        TRY(within(quote(path), bitstream_size(source).and_then([&](std::uint64_t size) {
          return store_.reserve(order_.job_id, to, size);
        })));
    const std::string digest = TRY(within(quote(path), digest_bitstream(source, copy.get())));
    if (!sha256.empty() && digest != sha256) {
      return fail("{} has changed since {}", quote(path), when_hashed());
    }
    TRY(end_here(copy));
    if (!sha256.empty()) store_.cache(cache_key(sha256), to);
    path = to;
    sha256 = digest;
    return copy;
  }

  // A user can name any digest, also in a group's entry. So a file is found only by the user or the
  // entry that has brought it.
  std::string cache_key(const std::string &sha256) const {
    const Design &design = order_.design;
    return design.is_users_own() ? fmt::format("{}.user.{}", sha256, order_.uid)
                                 : fmt::format("{}.entry.{}", sha256, design.catalog_name);
  }

  // A cached file is hashed again, as a crash can have damaged it.
  std::optional<FileDescriptor> take_from_cache(const std::string &sha256, const Path &to) const {
    if (!is_digest(sha256) || !store_.link_cached(cache_key(sha256), to)) return std::nullopt;
    Result<FileDescriptor> file = open_regular_file(to);
    if (file && digest_bitstream(file->get()).value_or("") == sha256) return std::move(*file);
    store_.drop_cached(cache_key(sha256));
    unlink(to.c_str());
    return std::nullopt;
  }

  Status unpack(const FileDescriptor &packed, std::uint64_t size, Image &image) const {
    TRY(remove_tree(image.path));
    if (Path(image.path).extension() == ".gz") image.path = Path(image.path).replace_extension();
    const FileDescriptor plain = TRY(store_.reserve(order_.job_id, image.path, size));
    const auto source = file_source(packed.get());
    TRY(unpack_all(*gzip_source(ByteRange(*source, TRY(bitstream_size(packed.get())))),
                   plain.get()));
    TRY(end_here(plain));
    image.sha256 = TRY(digest_bitstream(plain.get()));
    return {};
  }

  const StagingOrder &order_;
  const Catalog catalog_;
  const Strings user_paths_;
  const std::vector<FileDescriptor> &files_;
  const Store store_;
};

Status check_sent(const Designs &designs, const std::vector<FileDescriptor> &sent,
                  std::size_t count) {
  TRY(check_well_formed(designs));
  if (sent.size() != user_files(designs).size())
    return fail("the designs' files were not all sent");
  if (designs.size() == 1 || designs.size() == count) return {};
  return fail("there are {} for {}; name one for all units, or one for each",
              counted(designs.size(), "design"), counted(count, "unit"));
}

// Gives those of `sent` that belong to one of the designs.
std::vector<int> files_of(const Design &design, const Designs &designs,
                          const std::vector<FileDescriptor> &sent) {
  const Strings paths = user_files(designs);
  return transformed(user_files({design}), [&](const std::string &path) {
    return sent[static_cast<std::size_t>(std::ranges::find(paths, path) - paths.begin())].get();
  });
}

}  // namespace

Result<Designs> stage_designs(const Staging &staging, const Designs &designs,
                              const std::vector<FileDescriptor> &sent,
                              const StagingTargets &targets) {
  TRY(check_sent(designs, sent, targets.size()));
  Designs staged;
  for (std::size_t index = 0; index < designs.size(); ++index) {
    const StagingOrder order{designs[index],
                             designs.size() == 1 ? targets : StagingTargets{targets[index]},
                             staging.store.folder_of(staging.job_id) / staging.next_folder(),
                             staging.config.catalog_dir,
                             staging.config.catalog,
                             staging.config.site_formats,
                             staging.store.settings(),
                             staging.job_id,
                             staging.uid};
    TRY(remove_tree(order.folder));  // sfpgad may have been killed during the same request.
    staged.insert(staged.end(), order.targets.size(),
                  TRY(worker::stage(order, files_of(designs[index], designs, sent))));
  }
  return staged;
}

Result<Design> stage_design(const StagingOrder &order, const std::vector<FileDescriptor> &files) {
  return Stager(order, files).stage();
}

}  // namespace sfpga
