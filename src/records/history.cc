// SPDX-License-Identifier: GPL-2.0-or-later
#include "records/history.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/board.h"
#include "util/document.h"
#include "util/take_field.h"

namespace sfpga {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(UnitEvent, time_ms, unit, event, detail, job, user,
                                                design)

namespace {

constexpr unsigned history_version = 1;
constexpr off_t largest_file = off_t{1} << 20;

Topic topic_of(const UnitEvent &event) {
  if (event.job != 0) return Topic::jobs;
  return event.event == unit_event::clean ? Topic::cleanings : Topic::service;
}

Path file_of(const Path &folder, const std::string &unit, Topic topic) {
  const char *name = topic == Topic::jobs      ? "jobs"
                     : topic == Topic::service ? "service"
                                               : "cleanings";
  return folder / fmt::format("{}.{}", board_name_of(unit), name);
}

Path older(const Path &file) { return file.native() + ".old"; }

}  // namespace

UnitEvents events_of(const DrainOrder &order) {
  return transformed(order.units, [&order](const std::string &unit) {
    return UnitEvent{
        order.time_ms, unit, order.reason.empty() ? unit_event::resume : unit_event::drain,
        order.reason,  0,    order.by};
  });
}

UnitEvents with_orders(UnitEvents events, const NodeExtra &extra, const std::string &board) {
  for (const UnitEvent &event : flattened(extra.past_orders, events_of)) {
    if (unit_is_within(event.unit, board) && !contains(events, event)) events.push_back(event);
  }
  std::ranges::stable_sort(events, {}, &UnitEvent::time_ms);
  // A node that restarts at the wrong moment writes an order down twice.
  events.erase(std::unique(events.begin(), events.end()), events.end());
  return events;
}

Status add_to_history(const Path &folder, const UnitEvent &event) {
  const Path path = file_of(folder, event.unit, topic_of(event));
  TRY(make_directories(folder, 0755));
  const FileDescriptor file = TRY(open_file(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0600));
  if (topic_of(event) != Topic::jobs && fchmod(file.get(), 0644) != 0)
    return fail_errno("cannot open {} to readers", path.native());
  // A full disk or a crash may have cut the last line short.
  const off_t size = lseek(file.get(), 0, SEEK_END);
  char last = '\n';
  const bool is_cut = size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';
  TRY(write_all(file.get(), (is_cut ? "\n" : "") + encode_document(history_version, event) + "\n"));
  if (size >= largest_file && rename(path.c_str(), older(path).c_str()) != 0)
    return fail_errno("cannot rename {}", path.native());
  return {};
}

Result<UnitEvents> read_history(const Path &folder, const std::string &board, Topic topic) {
  TRY(check_listable(folder));
  const Path newer = file_of(folder, board, topic);
  UnitEvents events;
  for (const Path &file : {older(newer), newer}) {
    const std::string text = path_exists(file) ? TRY(read_file(file)) : "";
    for (std::string_view rest = text; !rest.empty();) {
      if (auto event = decode_document<UnitEvent>("", history_version, take_field(rest, '\n')))
        events.push_back(std::move(*event));
    }
  }
  return events;
}

}  // namespace sfpga
