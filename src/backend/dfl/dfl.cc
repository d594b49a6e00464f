// SPDX-License-Identifier: GPL-2.0-or-later
#include "backend/dfl/dfl.h"

#include <fcntl.h>
#include <linux/fpga-dfl.h>
#include <sys/ioctl.h>

#include "backend/dfl/card.h"
#include "backend/dfl/record.h"
#include "backend/discovery.h"
#include "backend/sysfs.h"
#include "process/program.h"

namespace sfpga {
namespace {

// The driver gives up by itself on a card that does not answer, which is no fault of a design's.
Failure driver_failure(const std::string &what) {
  if (errno != ETIMEDOUT) return fail_errno("{}", what);
  return due_to(Cause::timeout, fail("{}: the card did not answer in time", what));
}

// Writing the errors back clears them.
Status clear_errors(const Path &file) {
  const std::uint64_t errors = sysfs::find_number(file).value_or(0);
  return errors == 0 ? Status{} : sysfs::write(file, fmt::format("{:#x}", errors));
}

bool wants_clock(const Identity &identity) {
  return identity.clock_high_mhz > 0 || identity.clock_low_mhz > 0;
}

class Dfl : public Backend {
 public:
  using Backend::Backend;

  Result<BoardState> probe() override { return dfl::read_state(context()); }

  Status check(Part part, const OpenImage &image) override {
    if (image.identity.payload_size > UINT32_MAX)
      return fail("its payload is too large for the driver");
    if (!wants_clock(image.identity) || settings_.userclk.empty()) return {};
    const std::string remedy = "; an administrator can install OPAE, or set 'userclk: none'";
    if (!path_exists(settings_.userclk)) {
      return fail("it asks for a user clock, and there is no {}{}", settings_.userclk, remedy);
    }
    // userclk takes a PCI address, and sets the first port there.
    const dfl::Card found = TRY(card());
    for (const auto &[id, port] : found.ports) {
      const auto shares_function = [&, id = id, &port = port](const auto &other) {
        return other.first != id && other.second.function == port.function;
      };
      if (!parts_overlap(part, id) || std::ranges::none_of(found.ports, shares_function)) continue;
      return fail(
          "it asks for a user clock, which userclk cannot set for one of several ports; "
          "an administrator can give each port a virtual function, or set 'userclk: none'");
    }
    return {};
  }

  Status load(Part part, const OpenImage &image) override {
    return load_ports(part, image, [this](Part id, const dfl::Port &port, const Call &call) {
      return disable_for("a load", id, port, call);
    });
  }

  Status load_stuck(Part part, const OpenImage &image) override {
    return load_ports(part, image,
                      [](Part, const dfl::Port &, const Call &call) { return call(); });
  }

  Status reset(Part part) override {
    const dfl::Card found = TRY(card());
    for (const auto &[id, port] : found.ports) {
      if (!parts_overlap(part, id)) continue;
      const FileDescriptor device(open(port.node.path.c_str(), O_RDWR | O_CLOEXEC));
      if (!device && errno == EBUSY)
        return fail("a program has {} open for itself alone; end it first", port.node.path);
      if (!device) return fail_errno("cannot open {}", port.node.path);
      TRY(disable_for("a reset", id, port, [&device, id = id]() -> Status {
        // The driver refuses any argument but 0.
        if (ioctl(device.get(), DFL_FPGA_PORT_RESET, 0UL) == 0) return {};
        return driver_failure(fmt::format("cannot reset port {}", id));
      }));
    }
    return clear_errors(found.fme / "errors/fme_errors");
  }

  // Each write returns when that memory is clear.
  Status scrub(Part /*part*/) override {
    for (const Path &file : TRY(card().and_then(dfl::memory_clear_files))) {
      Status cleared = sysfs::write(file, "1");
      if (cleared) continue;
      if (cleared.error().cause != Cause::timeout) return cleared;
      return fail(
          "its memory {} was not clear within the 5 seconds that the driver waits; if it always "
          "needs longer, give the model a scrub design",
          split(file.filename().native(), "_").front());
    }
    return {};
  }

  Status rebind(InUse in_use) override { return dfl::bind_again(context(), in_use); }
  Status vacate() override { return dfl::vacate(context()); }

 private:
  using Call = std::function<Status()>;

  // `around` wraps the call that loads each port.
  Status load_ports(
      Part part, const OpenImage &image,
      const std::function<Status(Part, const dfl::Port &, const Call &)> &around) const {
    const std::string payload = TRY(whole_payload(image, WordOrder::as_in_file));
    const dfl::Card found = TRY(card());
    for (const auto &[id, port] : found.ports) {
      if (!parts_overlap(part, id)) continue;
      TRY(set_clock(port, image.identity));
      // The kernel would reload a port under a program that has it open.
      const FileDescriptor held = TRY(dfl::open_exclusively(port.node.path));
      const FileDescriptor engine = TRY(open_file(found.fme_device.path, O_RDWR));
      TRY(around(id, port, [&, id = id] { return reconfigure(found, engine, id, payload); }));
    }
    return {};
  }

  Result<dfl::Card> card() const {
    dfl::Card found = TRY(dfl::read_card(model().host, board().address));
    if (!found.error.empty()) return fail("{}", found.error);
    return found;
  }

  // Clears the port's errors and makes `call`. The driver disables the port for each of the two,
  // and never enables it again after a failure.
  Status disable_for(const std::string &what, Part id, const dfl::Port &port,
                     const Call &call) const {
    dfl::Record record = TRY(dfl::Record::take(dfl::port_record(context(), id)));
    if (const std::string why = dfl::why_held_in_reset(context(), id, port, record); !why.empty())
      return fail("{}", why);
    const Path errors = port.dir / "errors/errors";
    // The driver would refuse to clear a stopped port's errors, with a bare EBUSY.
    if (const std::string why = dfl::why_stopped(id, port);
        !why.empty() && sysfs::find_number(errors) > 0U)
      return fail("{}", why);
    TRY(record.begin(what));
    if (Status cleared = clear_errors(errors); !cleared) {
      // After any other failure the driver has enabled the port again.
      if (cleared.error().cause != Cause::timeout) TRY(record.finish());
      return cleared;
    }
    TRY(call());
    return record.finish();
  }

  // A load leaves the last design's clock in place. Setting it needs tables that only OPAE has.
  Status set_clock(const dfl::Port &port, const Identity &identity) const {
    if (!wants_clock(identity) || settings_.userclk.empty()) return {};
    TRY(dfl::open_exclusively(port.node.path));  // userclk opens the port too, so it must be free.
    // The fast clock is always twice the slow one, and userclk refuses a pair that is not.
    const bool has_low = identity.clock_low_mhz > 0;
    const ProgramOutput result = TRY(
        run_program({settings_.userclk, port.function, has_low ? "-L" : "-H",
                     std::to_string(has_low ? identity.clock_low_mhz : identity.clock_high_mhz)}));
    if (!result.succeeded) return fail("cannot set its user clock: {}", result.complaint);
    return {};
  }

  static Status reconfigure(const dfl::Card &card, const FileDescriptor &engine, Part port,
                            const std::string &payload) {
    dfl_fpga_fme_port_pr request{};
    request.argsz = sizeof request;
    request.port_id = static_cast<std::uint32_t>(port);
    request.buffer_size = static_cast<std::uint32_t>(payload.size());
    request.buffer_address = reinterpret_cast<std::uintptr_t>(payload.data());
    if (ioctl(engine.get(), DFL_FPGA_FME_PORT_PR, &request) == 0) return {};
    if (errno != EIO) return driver_failure(fmt::format("the driver did not load port {}", port));
    return fail("the card rejected it: {}", dfl::load_status(card));
  }

  const dfl::Settings settings_ = backend_settings<dfl::Settings>(model());
};

// Gives "" for a function that is not known to be a DFL card.
std::string known_model(const Path &function) {
  const std::map<std::string, std::string> by_id{
      {"8086:bcbd", "xeon-fpga"}, {"8086:bcc0", "xeon-fpga"}, {"8086:09c4", "pac-a10"},
      {"8086:0b2b", "d5005"},     {"8086:0b30", "n3000"},     {"1c2c:1000", "n5010"},
      {"1c2c:1001", "n5011"}};
  const std::map<std::uint64_t, std::string> by_subsystem{
      {0x138d, "d5005"}, {0x1770, "n6000"}, {0x1771, "n6001"}, {0x17d4, "c6100"}};
  const std::string id = sysfs::pci_id(function);
  const std::uint64_t subsystem = sysfs::find_number(function / "subsystem_device").value_or(0);
  if (by_id.contains(id)) return by_id.at(id);
  if (id == "8086:bcce" && by_subsystem.contains(subsystem)) return by_subsystem.at(subsystem);
  return "";
}

std::string model_of(const Path &function) {
  const std::string known = known_model(function);
  return known.empty() ? "dfl-" + join(split(sysfs::pci_id(function), ":"), "-") : known;
}

void describe_card(FoundBoard &found) {
  Model &model = found.board.model;
  if (const auto card = dfl::read_card(model.host, found.board.address)) {
    model.region_types.resize(card->ports.size());
    for (const Path &other : card->other_functions) found.functions.push_back(other.filename());
    // If the memory's module is missing, choosing the driver's scrub makes the probe report that.
    if (card->ports.size() == 1 &&
        (dfl::memory_clear_files(*card) || dfl::has_memory_without_driver(*card)))
      model.scrub = scrub_by_driver;
  }
  complete_by_probe(found);
}

void describe_old_card(const Path &device, FoundBoard &found) {
  const auto uuid_at = [&device](const char *pattern) {
    return sysfs::read_uuid(sysfs::first_match(device, pattern)).value_or("");
  };
  found.board.model.shells =
      found.state.shell.names = {uuid_at("intel-fpga-fme.*/pr/interface_id")};
  found.state.loaded[whole_board] = uuid_at("intel-fpga-port.*/afu_id");
  found.state.devices.error =
      "it is under the old intel-fpga driver, whose ioctls differ; use the kernel's dfl-pci";
}

FoundBoards discover_dfl(const HostDirs &host) {
  FoundBoards boards;
  for (const Path &function : sysfs::pci_functions(host)) {
    FoundBoard found = found_board("dfl", model_of(function), function.filename(), host);
    found.description = "DFL card " + sysfs::pci_id(function);
    const Path old_device = sysfs::first_match(function, "fpga/intel-fpga-dev.*");
    if (!dfl::engine_folder(function).empty()) {
      describe_card(found);
    } else if (!old_device.empty()) {
      describe_old_card(old_device, found);
    } else if (!path_exists(function / "physfn") && !dfl::port_folders(function).empty()) {
      found.state.devices.error = "it has a port and no management engine, as in a virtual machine";
    } else if (!known_model(function).empty() && function.extension() == ".0" &&
               !path_exists(function / "driver")) {
      complete_by_probe(found);
    } else {
      continue;
    }
    const auto includes_it = [&found](const FoundBoard &card) {
      return contains(card.functions, found.board.address);
    };
    if (std::ranges::none_of(boards, includes_it)) boards.push_back(found);
  }
  return boards;
}

}  // namespace

Implementation dfl::implementation() { return {make_as<Dfl>, discover_dfl}; }

}  // namespace sfpga
