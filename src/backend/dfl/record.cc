// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/dfl/record.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace sfpga::dfl {
namespace {

Result<FileDescriptor> open_record(const Path &file) {
  if (!file.has_parent_path()) return fail("there is no folder for it");
  TRY(make_directories(file.parent_path(), 0700));
  return open_file(file, O_RDWR | O_CREAT, 0600);
}

// The folder goes by the address, since an edit of fpga.yaml can give a board's name to another.
Path folder_of(const BoardContext &board) {
  return board.work_dir.empty() ? Path() : board.work_dir.parent_path() / board.board.address;
}

}  // namespace

Path port_record(const BoardContext &board, Part port) {
  return folder_of(board) / fmt::format("port{}", port);
}
Path binding_record(const BoardContext &board) { return folder_of(board) / "binding"; }
Path log_record(const BoardContext &board) { return folder_of(board) / "kmsg"; }

Result<Record> Record::take(const Path &file) {
  Record record;
  record.path_ = file;
  record.file_ = TRY(open_record(file));
  if (flock(record.file_.get(), LOCK_EX) != 0) return fail_errno("cannot lock {}", file.native());
  record.unfinished_ = TRY(read_all(record.file_.get(), file));
  return record;
}

Record Record::look(const Path &file) {
  Record record;
  auto opened = open_record(file);
  if (!opened) return record;
  record.file_ = std::move(*opened);
  record.is_under_way_ = flock(record.file_.get(), LOCK_SH | LOCK_NB) != 0;
  if (!record.is_under_way_) record.unfinished_ = read_all(record.file_.get(), file).value_or("");
  return record;
}

// The file is not replaced, since its lock would go with it.
Status Record::begin(const std::string &text) {
  const auto size = static_cast<ssize_t>(text.size());
  if (pwrite(file_.get(), text.data(), text.size(), 0) != size || ftruncate(file_.get(), size) != 0)
    return fail_errno("cannot write {}", path_.native());
  return {};
}

Status finish_port_records(const BoardContext &board) {
  for (const Path &file : expand_glob(folder_of(board), "port*"))
    TRY(TRY(Record::take(file)).finish());
  return {};
}

}  // namespace sfpga::dfl
