// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/site_files.h"

#include <slurm/slurm.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "configured.h"

namespace sfpga::slurm {
namespace {

// Slurm ends the process at a host list that is malformed or huge, and that process may be
// slurmctld. So it sees only lists of the plain kind: names with closed ranges of modest size.
bool is_safe_host_list(std::string_view list) {
  constexpr std::uint64_t most_hosts = 65536;
  std::uint64_t hosts_in_item = 1;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ']') return false;
    if (list[at] == ',') hosts_in_item = 1;
    if (list[at] != '[') continue;
    const std::size_t end = list.find(']', at);
    if (end == std::string_view::npos) return false;
    std::uint64_t hosts_in_brackets = 0;
    for (const std::string &range : split(list.substr(at + 1, end - at - 1))) {
      const Strings ends = split(range, "-");
      if (ends.empty() || ends.size() > 2) return false;
      const auto low = parse_unsigned(ends.front());
      const auto high = parse_unsigned(ends.back());
      if (!low || !high || *low > *high || *high - *low >= most_hosts) return false;
      hosts_in_brackets += *high - *low + 1;
    }
    hosts_in_item *= hosts_in_brackets;
    if (hosts_in_item == 0 || hosts_in_item > most_hosts) return false;
    at = end;
  }
  return true;
}

}  // namespace

Result<Strings> expand_host_list(const std::string &list) {
  const std::unique_ptr<hostlist_t, decltype(&slurm_hostlist_destroy)> hosts(
      is_safe_host_list(list) ? slurm_hostlist_create(list.c_str()) : nullptr,
      slurm_hostlist_destroy);
  if (!hosts) return fail("{} is not a Slurm host list such as n[01-16]", quote(list));
  Strings names;
  for (;;) {
    const std::unique_ptr<char, decltype(&std::free)> name(slurm_hostlist_shift(hosts.get()),
                                                           std::free);
    if (!name) return names;
    names.emplace_back(name.get());
  }
}

std::string as_host_list(const Strings &names) {
  const std::unique_ptr<hostlist_t, decltype(&slurm_hostlist_destroy)> hosts(
      slurm_hostlist_create(nullptr), slurm_hostlist_destroy);
  for (const std::string &name : names) slurm_hostlist_push_host(hosts.get(), name.c_str());
  slurm_hostlist_uniq(hosts.get());
  std::string text(join(names).size() + 16, '\0');
  if (slurm_hostlist_ranged_string(hosts.get(), text.size(), text.data()) < 0) return join(names);
  text.resize(text.find('\0'));
  return text;
}

Path config_file_for(const Path &slurm_conf_dir) {
  const Path beside = slurm_conf_dir / config_file_name;
  // Configless Slurm keeps what it has fetched there: slurmd in its spool, and sackd under /run.
  const bool is_cache =
      slurm_conf_dir.filename() == "conf-cache" || slurm_conf_dir.native().starts_with("/run/");
  return is_cache && !path_exists(beside) ? Path(SLURM_CONF_DIR) / config_file_name : beside;
}

Path default_slurm_conf() {
  const char *file = std::getenv("SLURM_CONF");
  return file != nullptr ? Path(file) : Path(SLURM_CONF_DIR) / "slurm.conf";
}

Path default_config_file() { return config_file_for(default_slurm_conf().parent_path()); }

std::string built_for_slurm() {
  return fmt::format("{}.{:02}.{}", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                     SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
                     SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER));
}

std::string version_line() { return "slurm-fpga " SFPGA_VERSION " for Slurm " + built_for_slurm(); }

Result<Config> load_config(const Path &file) {
  return parse_site_config(file, TRY(read_file(file)));
}

Result<Config> load_config_and_keep_copy(const Path &file, const Path &copy) {
  const std::string text = TRY(read_file(file));
  Config config = TRY(parse_site_config(file, text));
  if (read_file(copy) != text && make_directories(copy.parent_path(), 0700))
    static_cast<void>(replace_file(copy, text, 0600, Durability::on_disk));
  return config;
}

Result<Config> parse_site_config(const Path &file, const std::string &text) {
  return parse_config(file, text, expand_host_list);
}

std::string local_node_name() {
  if (const char *name = std::getenv("SLURMD_NODENAME")) return name;
  std::array<char, HOST_NAME_MAX + 1> buffer{};
  gethostname(buffer.data(), buffer.size() - 1);
  const std::string host = buffer.data();
  return host.substr(0, host.find('.'));
}

}  // namespace sfpga::slurm
