// SPDX-License-Identifier: GPL-2.0-or-later
// What this node may have on the fabric, as a file for each job. The file is written before the
// fabric is touched, and removed once that is undone.
#pragma once

#include "fabric/fabric.h"
#include "util/file.h"

namespace sfpga {

class ChannelRecords {
 public:
  ChannelRecords(Path folder, Durability durability)
      : folder_(std::move(folder)), durability_(durability) {}

  // For a damaged file, this gives only what its name tells: the job and the channel.
  std::vector<Attachment> load() const;
  Status save(const Attachment &attachment) const;
  Status remove(const Attachment &attachment) const { return remove_tree(file_of(attachment)); }

 private:
  Path file_of(const Attachment &attachment) const;

  const Path folder_;
  const Durability durability_;
};

}  // namespace sfpga
