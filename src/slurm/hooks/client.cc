// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/hooks/client.h"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "slurm/hooks/bare_step.h"
#include "util/take_field.h"

#include "slurm/compat/headers.h"

namespace sfpga::slurm {
namespace {

std::size_t components_taken = 0;

// A node hears of the options through slurmctld.
int take_option(int id, const char *value, int is_remote) {
  return is_remote != 0 ? 0 : main_library().note_option(id, value != nullptr ? value : "");
}

// Tells whether this Slurm would abort at a SPANK option that comes without a value.
constexpr bool options_need_values() {
  // Slurm's config.h defines NDEBUG unless it was built with assertions.
#ifdef NDEBUG
  return false;
#else
  return SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(25, 11, 5);
#endif
}

void forget_variable(spank_t spank, const char *name) {
  char *inherited = xstrdup_printf("SLURM_SPANK_%s", name);
  unsetenv(name);
  unsetenv(inherited);
  spank_job_control_unsetenv(spank, name);
  xfree(inherited);
}

// Slurm hands a job's SPANK options down through its environment, so that an sbatch inside the job
// would inherit them.
void forget_inherited_options(spank_t spank) {
  for (const char *name :
       {designs_variable, links_variable, reload_variable, remote_variable, remote_designs_variable,
        allocator_variable, no_gres_variable, terminal_variable})
    forget_variable(spank, name);
  for (const ClientOption &option : client_options) {
    char *name = xstrdup_printf("_SLURM_SPANK_OPTION_fpga_%s", option.name);
    std::replace(name, name + std::strlen(name), '-', '_');
    forget_variable(spank, name);
    xfree(name);
  }
}

// SPANK has no hook for an option that nobody knows: the client just exits.
void explain_exit(int status, void * /*unused*/) {
  if (const MainLibrary *library = status != 0 ? try_main_library() : nullptr)
    library->point_out_misspelt_option(components_taken);
}

// Tells whether an item of --gres has a name of the site's and, if anything after it, a count.
bool is_plainly_right(std::string_view item) {
  if (constexpr std::string_view kind = "gres/"; item.starts_with(kind))
    item.remove_prefix(kind.size());
  const std::string_view name(item.data(), std::min(item.find(':'), item.size()));
  const std::size_t before_count = item.find_last_not_of("0123456789");
  if (name != item && (item.ends_with(':') || item[before_count] != ':')) return false;
  std::string_view types = slurm_conf.gres_plugins != nullptr ? slurm_conf.gres_plugins : "";
  while (!types.empty()) {
    if (take_field(types, ',') == name) return true;
  }
  return false;
}

// Gives false if --gres needs a closer look, since it may be a misspelt request for FPGAs.
bool take_gres_option(spank_t spank) {
  char *gres = copy_client_option("gres");
  std::string_view items = gres != nullptr ? gres : "";
  if (gres != nullptr && strcasecmp(gres, "none") == 0) {
    spank_job_control_setenv(spank, no_gres_variable, "1", 1);
    items = "";
  }
  bool is_right = true;
  while (is_right && !items.empty()) is_right = is_plainly_right(take_field(items, ','));
  xfree(gres);
  return is_right;
}

}  // namespace

bool has_job_environment() noexcept { return dlsym(RTLD_DEFAULT, "spank_set_job_env") != nullptr; }

void start_client(spank_t spank) noexcept {
  // salloc runs its command in no task, so nothing would set our variables anew for it.
  if (spank_context() == S_CTX_ALLOCATOR && has_our_variables(environ))
    main_library().forget_inherited_variables();
  if (!has_job_environment()) return;
  forget_inherited_options(spank);
  on_exit(explain_exit, nullptr);
}

int register_options(spank_t spank) noexcept {
  constexpr int needs_value = 1;
  constexpr int may_have_value = 2;
  static std::array<spank_option, option::count> registered;
  for (std::size_t id = 0; id < option::count; ++id) {
    const auto &[name, value, usage] = client_options[id];
    // SPANK does not write to the texts of an option.
    registered[id] = {const_cast<char *>(name),
                      const_cast<char *>(value),
                      const_cast<char *>(usage),
                      value != nullptr || options_need_values() ? needs_value : may_have_value,
                      static_cast<int>(id),
                      take_option};
    if (spank_option_register(spank, &registered[id]) == ESPANK_SUCCESS) continue;
    slurm_error("fpga: cannot register --%s", name);
    return -1;
  }
  return 0;
}

std::size_t components_so_far() noexcept { return components_taken; }

int finish_component(spank_t spank) noexcept {
  if (!has_job_environment()) return 0;
  // sbatch would read this component's options back from the environment for the next.
  forget_inherited_options(spank);
  ++components_taken;
  if (spank_context() == S_CTX_ALLOCATOR)
    spank_job_control_setenv(spank, allocator_variable, "1", 1);
  if (isatty(STDERR_FILENO) == 1) spank_job_control_setenv(spank, terminal_variable, "1", 1);
  if (take_gres_option(spank) && main_library_if_open() == nullptr) return 0;
  return main_library().send_options(spank);
}

}  // namespace sfpga::slurm
