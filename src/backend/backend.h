// SPDX-License-Identifier: GPL-2.0-or-later
// The interface of every back end. A back end drives hardware only in a child process of sfpgad,
// under a timeout, so it may block and may call vendor code. It keeps nothing between calls.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "bitstream/identify.h"
#include "model/fit.h"
#include "model/inventory.h"

namespace sfpga {

namespace sensor {
inline const std::string temperature = "temperature_c";
inline const std::string power = "power_w";
}  // namespace sensor

// A reason why a part is unfit for a job.
struct Fault {
  Part part = whole_board;
  std::string text;
  bool needs_rebinding = false;  // Only Backend::rebind() mends the fault.
};

struct BoardState {
  BoardDevices devices;  // They are listed whether or not their device nodes exist.
  ShellFacts shell;
  // The id of each part's design, or "" for none. A part that cannot be read back is absent.
  std::map<Part, std::string> loaded;
  std::vector<Fault> faults;
  std::map<std::string, double> sensors;

  std::string loaded_in(Part part) const { return loaded.contains(part) ? loaded.at(part) : ""; }
  Strings faults_of(Part part) const;
  // Keeps the first reading of each sensor, and ignores later ones.
  void note_sensor(const std::string &name, std::optional<double> value);
};

// An image that is not gzipped, and that plan_loads() has passed for the part.
struct OpenImage {
  Image image;
  std::string label;  // The design's name, for hardware that keeps a log.
  FileDescriptor file;
  Identity identity;
};

struct BoardContext {
  std::string node;
  Board board;
  Path work_dir;  // It is this board's alone, and only root can enter it.
  // These two are set only while a slot of a pool's board is worked on.
  std::string pool = {};
  Fields slot_properties = {};
  Strings addresses = {};  // These are of all the node's boards.
};

// Gives the {fields} for the arguments of a site's program.
inline Fields board_fields(const BoardContext &context) {
  return {{"address", context.board.address}, {"unit", context.board.name}, {"node", context.node}};
}

// Takes the node's lock for work in which a driver makes the board's device nodes anew. Each gets
// the lowest free number, so two boards that did so at once could swap theirs. It goes on without
// the lock after a while, since another board may hang. Closing the descriptor unlocks.
Result<FileDescriptor> await_turn_to_remake_devices(const BoardContext &board);

// Fails if any process has the device open, and names that process.
Status check_is_closed(const DeviceNode &node);

// Whether a running job may open the board's devices at any moment.
enum class InUse { no, yes };

// When a probe also reads back a design that the driver cannot safely tell of beside a load.
enum class RiskyReads { never, unless_open, always };

// Model::can says which operations a model has. One on the whole board covers its regions too.
class Backend {
 public:
  explicit Backend(BoardContext context) : context_(std::move(context)) {}
  virtual ~Backend() = default;

  const BoardContext &context() const { return context_; }
  const Board &board() const { return context_.board; }
  const Model &model() const { return context_.board.model; }

  // Only reads, so it may run beside any other operation. A board whose devices are known but which
  // cannot be used has the reason in `devices.error`, so that those devices stay closed to jobs.
  virtual Result<BoardState> probe() = 0;
  // Probes, and keeps any risky read apart from our loads. Without it, that design stays absent.
  virtual Result<BoardState> read_back(RiskyReads /*reads*/) { return probe(); }
  // Gives the devices that the kernel has for a board that does not answer. It asks no hardware, so
  // sfpgad calls it directly. `former` are the paths that the board had at an earlier boot.
  virtual DeviceNodes devices_unprobed(const Strings &former) const;

  // Checks what plan_loads() cannot know about an image, and changes nothing.
  virtual Status check(Part /*part*/, const OpenImage & /*image*/) { return {}; }
  virtual Status load(Part part, const OpenImage &image) = 0;
  // Replaces the shell while no job has the board. A cleaning follows.
  virtual Status load_shell(const ShellChoice & /*shell*/) { return fail("its shell is fixed"); }

  // Removes as much of a design as can be removed without loading another.
  virtual Status blank(Part /*part*/) { return {}; }
  // Returns once the part is ready again.
  virtual Status reset(Part /*part*/) { return fail("this hardware has no reset"); }
  // Tells whether the site has set the driver to refuse resets.
  virtual bool reset_is_switched_off() const { return false; }
  // Unbinds the whole board from its driver, and binds it again.
  virtual Status rebind(InUse /*in_use*/) { return fail("its driver cannot be bound again"); }
  // Loads a part that needs rebind(). The part still needs it afterwards.
  virtual Status load_stuck(Part part, const OpenImage &image) { return load(part, image); }
  // Prepares the board to leave the bus. Fails if its driver would not survive that now.
  virtual Status vacate() { return {}; }
  // Fails for a design through which scrub_with_loaded() would not reach all memory. It asks no
  // hardware.
  virtual Status check_scrub_design(const Identity & /*design*/) const { return {}; }
  // These two overwrite the card memory that the part can reach.
  virtual Status scrub(Part /*part*/) { return fail("this hardware cannot scrub by itself"); }
  virtual Status scrub_with_loaded(const OpenImage & /*image*/) { return {}; }

 private:
  BoardContext context_;
};

std::unique_ptr<Backend> make_backend(BoardContext context);

// AMD's ports take the sync word as AA995566 in a native word, and so as 66 55 99 AA in memory.
enum class WordOrder { as_in_file, normal, swapped };

// Hands the image's payload to `take`, block by block. That of a text is its plain copy.
Status read_payload(const OpenImage &image, WordOrder order,
                    const std::function<Status(std::string_view)> &take);

Result<std::string> whole_payload(const OpenImage &image, WordOrder order);

}  // namespace sfpga
