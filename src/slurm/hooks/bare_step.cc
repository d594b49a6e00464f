// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/hooks/bare_step.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>

#include "slurm/compat/headers.h"
#include "util/take_field.h"

namespace sfpga::slurm {
namespace {

// These two are parts of a copy of slurmd's message. They stay empty if it sends none.
std::string_view node_setup;
std::string_view rows;
list_t *denied_devices = nullptr;

// Takes the first text off `texts`. Its NUL still follows it in memory.
std::string_view take_text(std::string_view &texts) { return take_field(texts, '\0'); }

bool file_reads(const char *path, std::string_view expected) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  char *room = allocate<char>(expected.size() + 2);
  const ssize_t size = read(file, room, expected.size() + 2);
  close(file);
  std::string_view text(room, size > 0 ? static_cast<std::size_t>(size) : 0);
  if (text.ends_with('\n')) text.remove_suffix(1);
  const bool is_equal = text == expected;
  xfree(room);
  return is_equal;
}

dev_t numbers_in(std::string_view text) {
  unsigned major_number = 0;
  unsigned minor_number = 0;
  const char *colon = std::from_chars(text.begin(), text.end(), major_number).ptr;
  if (colon != text.end()) std::from_chars(colon + 1, text.end(), minor_number);
  return makedev(major_number, minor_number);
}

// Gives 0 unless there is a character device.
dev_t numbers_at(const char *path) {
  struct stat status {};
  return stat(path, &status) == 0 && S_ISCHR(status.st_mode) ? status.st_rdev : 0;
}

// Gives false for a fact that no longer holds, and for a row that it does not know.
bool follow_row(std::string_view kind, const char *path, std::string_view value, list_t *denied) {
  if (kind == bare_row::reads) return file_reads(path, value);
  if (kind == bare_row::is) return numbers_at(path) == numbers_in(value);
  if (kind != bare_row::deny && kind != bare_row::deny_any) return false;
  const dev_t numbers = kind == bare_row::deny ? numbers_in(value) : numbers_at(path);
  if (numbers != 0) append_device(denied, 0, path, major(numbers), minor(numbers));
  return true;
}

}  // namespace

bool job_has_a_file(std::uint32_t job_id) noexcept {
  char *path = xstrdup_printf("%s/%s/%u", conf->spooldir, spool_folder, job_id);
  const bool is_missing = access(path, F_OK) != 0 && errno == ENOENT;
  xfree(path);
  return !is_missing;
}

void receive_node_setup(Buffer *buffer) noexcept {
  char *data = nullptr;
  std::uint32_t size = 0;
  if (unpackmem_ptr(&data, &size, reinterpret_cast<buf_t *>(buffer)) != SLURM_SUCCESS) size = 0;
  std::string_view message(data, size);
  const std::string_view setup = take_text(message);
  if (setup.size() == size || step_library_if_open() != nullptr) {
    if (!step_library().receive_node_setup(setup, buffer)) _exit(1);
    return;
  }
  rows = {static_cast<char *>(std::memcpy(allocate<char>(size + 1), data, size)), size};
  node_setup = take_text(rows);
}

void hand_over_node_setup(const StepLibrary &library) noexcept {
  if (!node_setup.empty() && !library.receive_node_setup(node_setup, nullptr)) _exit(1);
}

bool settle_as_bare(spank_t spank) noexcept {
  char **environment = nullptr;
  std::uint32_t job_id = 0;
  // Slurm goes on without a GRES plugin that it cannot load, and that one would list the devices.
  const bool can_deny = rows.empty() || is_loaded(Sibling::gres_fpga_mgmt);
  if (step_library_if_open() != nullptr || !can_deny ||
      spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS || job_has_a_file(job_id) ||
      spank_get_item(spank, S_JOB_ENV, &environment) != ESPANK_SUCCESS ||
      has_our_variables(environment))
    return false;
  list_t *denied = new_device_list();
  for (std::string_view rest = rows; !rest.empty();) {
    const std::string_view kind = take_text(rest);
    const std::string_view path = take_text(rest);
    if (follow_row(kind, path.data(), take_text(rest), denied)) continue;
    FREE_NULL_LIST(denied);
    return false;
  }
  denied_devices = denied;
  return true;
}

list_t *devices_denied_to_bare_step() noexcept { return denied_devices; }

bool has_our_variables(char **environment) noexcept {
  for (char **entry = environment; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with("SLURM_FPGA_")) return true;
  }
  return false;
}

list_t *new_device_list() noexcept { return list_create(destroy_gres_device); }

void append_device(list_t *list, std::size_t bit, const char *path, std::uint32_t major_number,
                   std::uint32_t minor_number) noexcept {
  auto *device = allocate<gres_device_t>();
  device->index = static_cast<int>(bit);
  device->dev_num = device->index;
  device->dev_desc = {major_number, minor_number, DEV_TYPE_CHAR};
  // Slurm knows a device that is listed under several bits by its identical path.
  device->path = xstrdup(path);
  list_append(list, device);
}

}  // namespace sfpga::slurm
