// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/channel/channel_records.h"

#include "records/json.h"
#include "sfpgad/log.h"

namespace sfpga {

constexpr unsigned attachment_version = 1;

std::vector<Attachment> ChannelRecords::load() const {
  std::vector<Attachment> attachments;
  for (const Path &file : list_folder(folder_)) {
    std::vector<std::uint64_t> numbers;
    for (const std::string &part : split(file.filename().native(), "-"))
      numbers.push_back(parse_unsigned(part).value_or(0));
    if (numbers.size() != 3) continue;
    const Attachment named{
        {static_cast<std::uint32_t>(numbers[1]), static_cast<std::int64_t>(numbers[2])},
        0,
        static_cast<Channel>(numbers[0]),
        {}};
    if (file_of(named) != file) continue;  // The file may be a half-written draft.
    Result<Attachment> stored = read_file(file).and_then([&file](const std::string &text) {
      return decode_document<Attachment>(file.native(), attachment_version, text);
    });
    if (stored && (file_of(*stored) != file || !stored->network.links()))
      stored = fail("{} is damaged", file.native());
    if (!stored) log_line("error: {}", stored.error().message);
    attachments.push_back(stored.value_or(named));
  }
  return attachments;
}

Status ChannelRecords::save(const Attachment &attachment) const {
  TRY(make_directories(folder_, 0700));
  return replace_file(file_of(attachment), encode_document(attachment_version, attachment), 0600,
                      durability_);
}

Path ChannelRecords::file_of(const Attachment &attachment) const {
  return folder_ /
         fmt::format("{}-{}-{}", attachment.channel, attachment.job.id, attachment.job.started);
}

}  // namespace sfpga
