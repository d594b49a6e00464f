// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/xrt/xrt.h"

#include "backend/discovery.h"
#include "backend/sysfs.h"
#include "backend/xrt/card.h"
#include "backend/xrt/driver.h"
#include "backend/xrt/library.h"
#include "process/process.h"
#include "process/program.h"

namespace sfpga {
namespace {

// Gives the used banks by address, without overlaps, since a bank can have two entries.
std::vector<MemoryBank> memory_in_use(const Identity &xclbin) {
  std::vector<MemoryBank> banks = xclbin.banks;
  std::ranges::stable_sort(banks, {}, &MemoryBank::base);
  std::vector<MemoryBank> in_use;
  std::uint64_t done = 0;
  for (const MemoryBank &bank : banks) {
    const std::uint64_t start = std::max(done, bank.base);
    if (!bank.is_used || bank.base + bank.size <= start) continue;
    done = bank.base + bank.size;
    in_use.push_back({start, done - start, true, bank.tag});
  }
  return in_use;
}

// `size` is that of the card's memory, or 0 if nobody knows it.
Status check_reaches(const Identity &xclbin, std::uint64_t size) {
  std::uint64_t reached = 0;
  for (const MemoryBank &bank : memory_in_use(xclbin)) reached += bank.size;
  if (reached > 0 && reached >= size) return {};
  return fail("it reaches {} MiB, and the card has {}; build it to use every bank", reached >> 20U,
              size > 0 ? fmt::format("{} MiB", size >> 20U) : "more");
}

// An xclbin lists all its platform's banks, and only those that it uses can be written.
Status check_uses_every_bank(const Identity &xclbin, const xrt::Settings &settings) {
  Strings missed;
  Strings sizeless;
  for (const MemoryBank &bank : xclbin.banks) {
    const auto covers = [&bank](const MemoryBank &used) {
      return used.is_used && used.base <= bank.base &&
             bank.base + bank.size <= used.base + used.size;
    };
    // PLRAM is part of the design's own fabric, and goes with it.
    if (bank.tag.starts_with("PLRAM")) continue;
    if (bank.size == 0) {
      sizeless.push_back(bank.tag);
    } else if (std::ranges::none_of(xclbin.banks, covers)) {
      missed.push_back(bank.tag);
    }
  }
  if (!missed.empty())
    return fail("it does not use the banks {}; build it to use every bank", join(missed, ", "));
  if (!sizeless.empty() && settings.memory_gib == 0) {
    return fail(
        "it lists the banks {} without a size; build it to use every bank, or if the card has no "
        "such banks, state its memory in 'xrt: {{memory_gib: N}}'",
        join(sizeless, ", "));
  }
  return check_reaches(xclbin, std::uint64_t{settings.memory_gib} << 30U);
}

class Xrt : public Backend {
 public:
  using Backend::Backend;

  Result<BoardState> probe() override {
    return xrt::read_state(TRY(card()), model(), xrt::ReadsUuid::no);
  }

  Result<BoardState> read_back(RiskyReads reads) override {
    if (settings_.noop || reads == RiskyReads::never) return probe();
    const xrt::Card found = TRY(card());
    if (reads == RiskyReads::unless_open && xrt::may_be_open(found)) return probe();
    const FileDescriptor no_load = TRY(lock_design());
    return xrt::read_state(found, model(), xrt::ReadsUuid::yes);
  }

  // Each load has a fresh process, since the library remembers a card's devices from before a
  // reset.
  Status load(Part /*part*/, const OpenImage &image) override {
    if (settings_.noop) return run_in_child([&] { return pretend_to_load(image); });
    const xrt::Card found = TRY(card());
    return xrt::between_resets(found, model(), [&]() -> Status {
      const FileDescriptor no_reader = TRY(lock_design());
      return run_in_child([&]() -> Status {
        const unsigned driver = TRY(xrt::Driver::open(TRY(xrt::render_node(found)))).minor();
        return TRY(open_as_nobody(driver))->load(image);
      });
    });
  }

  // This is the second stage of a shell whose base is in flash.
  Status load_shell(const ShellChoice &shell) override {
    const xrt::Card found = TRY(card());
    if (found.management.empty()) return fail("it has no management function here");
    const Path usual = path_exists("/opt/xilinx/xrt") ? "/opt/xilinx/xrt" : "/usr";
    const Path root = settings_.root.empty() ? usual : Path(settings_.root);
    TRY(check_trusted(shell.image));
    TRY(run_site_program(
        {root / "bin/xbmgmt", "program", "--device", "{device}", "--shell", "{image}", "--force"},
        {{"device", found.management.filename()}, {"image", shell.image}}));
    return {};
  }

  // The driver forgets the design's uuid, but the design stays in the fabric.
  Status reset(Part /*part*/) override {
    return settings_.noop ? Status{} : xrt::hot_reset(TRY(card()), context());
  }

  bool reset_is_switched_off() const override {
    return card().map(xrt::reset_is_masked).value_or(false);
  }

  Status check_scrub_design(const Identity &design) const override {
    return check_uses_every_bank(design, settings_);
  }

  Status scrub_with_loaded(const OpenImage &image) override {
    if (settings_.noop) return {};
    const xrt::Card found = TRY(card());
    TRY(within("the scrub design", check_reaches(image.identity, xrt::memory_size(found))));
    const xrt::Driver driver = TRY(xrt::Driver::open(TRY(xrt::render_node(found))));
    for (const MemoryBank &bank : memory_in_use(image.identity)) TRY(driver.write_zeros(bank));
    return {};
  }

 private:
  Result<xrt::Card> card() const { return xrt::find_card(model().host, board().address); }

  // Keeps our loads and our readings of the design's uuid apart. Without sfpgad we load nothing.
  Result<FileDescriptor> lock_design() const {
    if (context().work_dir.empty()) return FileDescriptor();
    TRY(make_directories(context().work_dir, 0700));
    return lock_file(context().work_dir / "design.lock");
  }

  // The library trusts the file, which a user has made. So root is given up once the card is open,
  // and before the library sees the file.
  Result<std::unique_ptr<xrt::Device>> open_as_nobody(std::optional<unsigned> driver) const {
    auto device = TRY(xrt::Device::open(context(), driver));
    TRY(give_up_root(nobody));
    return device;
  }

  // Noop mode leaves nothing in sysfs and forgets at exit, so this process reads the uuid back.
  Status pretend_to_load(const OpenImage &image) const {
    const auto device = TRY(open_as_nobody(std::nullopt));
    TRY(device->load(image));
    const std::string uuid = TRY(device->loaded_uuid());
    if (uuid == image.identity.facts.uuid) return {};
    return fail("XRT reads back {}, and the file has {}", quote(uuid),
                quote(image.identity.facts.uuid));
  }

  const xrt::Settings settings_ = backend_settings<xrt::Settings>(model());
};

// The model is the second word of the shell's name.
std::string alveo_model(const Path &function) {
  const Strings words = split(xrt::shell_name(function), "_");
  return words.size() > 1 && !words[1].empty() ? words[1]
                                               : "alveo-" + sysfs::pci_id(function).substr(5);
}

FoundBoards discover_xrt(const HostDirs &host) {
  FoundBoards boards;
  const auto is_user = [&host](const Path &function) {
    return xrt::is_user_function(host, function);
  };
  for (const Path &function : sysfs::pci_functions(host)) {
    if (!is_user(function) && !xrt::is_management_function(host, function)) continue;
    const std::vector<Path> others = sysfs::related_functions(host, function);
    if (!is_user(function) && std::ranges::any_of(others, is_user)) continue;
    FoundBoard &found =
        boards.emplace_back(found_board("xrt", alveo_model(function), function.filename(), host));
    found.description = "Alveo " + sysfs::pci_id(function);
    for (const Path &other : others) found.functions.push_back(other.filename());
    if (is_user(function)) {
      complete_by_probe(found);
    } else {
      found.state.devices.error = "it has no user function, as with a factory image; flash a shell";
    }
  }
  return boards;
}

}  // namespace

Implementation xrt::implementation() {
  return {.make = make_as<Xrt>, .find_in_sysfs = discover_xrt, .has_risky_reads = true};
}

}  // namespace sfpga
