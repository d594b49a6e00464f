// SPDX-License-Identifier: GPL-2.0-or-later
// Designs on disk: one file, a bundle.yaml, a Coyote build folder or a dfx-mgr package.
#pragma once

#include "model/image.h"
#include "util/file.h"

namespace sfpga {

inline const std::string bundle_file_name = "bundle.yaml";

// Whether `path` is a folder or a YAML file, and so no single image.
bool is_bundle(const Path &path);

// The images that the absolute `path` stands for, with where they belong. None is opened.
Result<Images> list_images(const Path &path);

enum class Hashing { no, yes };

// The same, each with its facts and, if wanted, its digest.
Result<Images> read_images(const Path &path, Hashing hashing);

// Whether `path` is a bundle that has `reusable: true`.
Result<bool> says_reusable(const Path &path);

// For a file that is missing, the failure names the nearest one.
Result<FileDescriptor> open_design_file(const Path &path);

// Sets `overlay_sha256`, if it has an overlay.
Status hash_overlay(Image &image);
// Of a single file, its own; of a bundle, one over its files' digests and places.
Result<std::string> digest_of_design(const Images &images);

// A build folder, its `bitstreams`, or one `config_N` of those. The first two mean config_0.
Result<Images> list_coyote_build(const Path &folder);
// A flat design or a base, one accelerator of a base, or one slot of an accelerator.
Result<Images> list_dfx_package(const Path &folder);

}  // namespace sfpga
