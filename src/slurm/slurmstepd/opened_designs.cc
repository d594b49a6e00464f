// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmstepd/opened_designs.h"

#include "configured.h"
#include "protocol/lister.h"

namespace sfpga::slurm {

std::vector<int> OpenedDesigns::descriptors() const {
  std::vector<int> numbers;
  numbers.reserve(files.size());
  for (const FileDescriptor &file : files) numbers.push_back(file.get());
  return numbers;
}

Result<OpenedDesigns> open_designs(const Designs &designs, const Credentials &user,
                                   const std::stop_token &stop) {
  OpenedDesigns opened{designs, {}};
  if (opened.bind_at_start()) opened.designs = TRY(lister::list(SFPGAD_PATH, designs, user, stop));
  for (const std::string &path : user_files(opened.designs)) {
    // A login node's folder may not be here. The original will do if it still has its hash.
    const std::string snapshot = snapshot_of(opened.designs, path);
    Result<FileDescriptor> file = open_as_user(snapshot.empty() ? path : snapshot, user, stop);
    if (!file && !snapshot.empty())
      file = within("its snapshot is not to be had (" + file.error().message + ")",
                    open_as_user(path, user, stop));
    opened.files.push_back(TRY(std::move(file)));
  }
  return opened;
}

}  // namespace sfpga::slurm
