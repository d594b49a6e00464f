// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/backend.h"

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

#include "backend/sysfs.h"
#include "bitstream/formats/formats.h"

namespace sfpga {

Strings BoardState::faults_of(Part part) const {
  const auto overlaps = [part](const Fault &fault) { return parts_overlap(fault.part, part); };
  return transformed(filtered(faults, overlaps), &Fault::text);
}

void BoardState::note_sensor(const std::string &name, std::optional<double> value) {
  if (value) sensors.try_emplace(name, *value);
}

Result<FileDescriptor> await_turn_to_remake_devices(const BoardContext &board) {
  FileDescriptor lock =
      TRY(open_file(board.work_dir.parent_path() / "nodes.lock", O_RDWR | O_CREAT, 0600));
  const auto give_up = std::chrono::steady_clock::now() +
                       std::chrono::seconds(board.board.model.clean_timeout_s / 4);
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && std::chrono::steady_clock::now() < give_up)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return lock;
}

Status check_is_closed(const DeviceNode &node) {
  for (const Path &link : expand_glob("/proc", "[0-9]*/fd/*")) {
    if (sysfs::link_name(link) != Path(node.path).filename() || !leads_to_any(link, {node}))
      continue;
    return fail("process {} has {} open; end it first",
                link.parent_path().parent_path().filename().native(), node.path);
  }
  return {};
}

// Only sysfs counts here, since a former path can belong to a GPU by now.
DeviceNodes Backend::devices_unprobed(const Strings & /*former*/) const {
  const HostDirs &host = model().host;
  const Result<Path> function = sysfs::pci_function(host, board().address);
  if (!pci_address(board().address) || !function) return {};
  std::vector<Path> functions = sysfs::related_functions(host, *function);
  functions.push_back(*function);
  return flattened(functions, [&host](const Path &one) {
    return sysfs::device_nodes_under(one, host.dev).value_or(DeviceNodes{});
  });
}

Status read_payload(const OpenImage &image, WordOrder order,
                    const std::function<Status(std::string_view)> &take) {
  const Identity &identity = image.identity;
  const bool must_swap =
      order != WordOrder::as_in_file && (order == WordOrder::swapped) != identity.is_word_swapped;
  if (must_swap && identity.payload_size % 4 != 0) return fail("its data is not of whole words");
  const auto source = file_source(image.file.get());
  const ByteRange whole(*source, identity.size);
  if (identity.facts.format == image_format::fs) return formats::write_plain_fs(whole, take);
  if (identity.facts.format == image_format::svf) return formats::write_plain_svf(whole, take);
  const auto unpacked = identity.packed.size > 0
                            ? gzip_source(TRY(whole.part(identity.packed.offset,
                                                         identity.packed.size, "its payload")))
                            : nullptr;
  const ByteRange file(unpacked ? *unpacked : *source,
                       identity.payload_offset + identity.payload_size);
  for (std::uint64_t at = identity.payload_offset; at < file.size();) {
    std::string block = TRY(file.read_some(at, std::size_t{1} << 20));
    for (auto word = block.begin(); must_swap && word != block.end(); word += 4) {
      std::reverse(word, word + 4);
    }
    TRY(take(block));
    at += block.size();
  }
  return {};
}

Result<std::string> whole_payload(const OpenImage &image, WordOrder order) {
  std::string payload;
  payload.reserve(image.identity.payload_size);
  TRY(read_payload(image, order, [&payload](std::string_view block) {
    payload += block;
    return Status{};
  }));
  return payload;
}

}  // namespace sfpga
