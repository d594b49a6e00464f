// SPDX-License-Identifier: GPL-2.0-or-later
// Designs on disk: one file, a bundle.yaml, a Coyote build folder or a dfx-mgr package.
#pragma once

#include "model/image.h"
#include "util/file.h"

namespace sfpga {

inline const std::string bundle_file_name = "bundle.yaml";

// Tells whether `path` is a folder or a YAML file, and so no single image.
bool is_bundle(const Path &path);

// Gives the images that the absolute `path` stands for, with their places. It opens none of them.
Result<Images> list_images(const Path &path);

enum class Hashing { no, yes };

// Gives what list_images() does, with each image's facts and, if wanted, its digest.
Result<Images> read_images(const Path &path, Hashing hashing, const Strings &site_formats);

// Tells whether `path` is a bundle that has `reusable: true`.
Result<bool> says_reusable(const Path &path);

// If the file is missing, the error suggests the nearest name.
Result<FileDescriptor> open_design_file(const Path &path);

// Sets `overlay_sha256`, if the image has an overlay.
Status hash_overlay(Image &image);
// Gives a single file's own digest, or for a bundle one over its files' digests and places.
Result<std::string> digest_of_design(const Images &images);

// Takes a build folder, its `bitstreams`, or one `config_N` of those. The first two mean config_0.
Result<Images> list_coyote_build(const Path &folder);
// Takes a flat design or a base, one accelerator of a base, or one dfx-mgr slot of an accelerator.
Result<Images> list_dfx_package(const Path &folder);

}  // namespace sfpga
