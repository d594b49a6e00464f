// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga top: a live view of the units, and of the jobs that wait for them.
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <thread>

#include "sfpga/commands.h"
#include "sfpga/top/screen.h"
#include "sfpga/view/colours.h"
#include "util/clock.h"
#include "util/nearest.h"
#include "util/progress.h"

namespace sfpga::cli {
namespace {

using Key = Screen::Key;

constexpr std::size_t most_printed_waiters = 100;

Result<Filter> filter_of(const Config &config, const Options &options, const TopChoice &choice,
                         const Fences &fences) {
  Filter filter;
  filter.nodes = TRY(chosen_nodes(config, options.node));
  for (const std::string &user : choice.users)
    filter.users.push_back(slurm::user_name(TRY(within("--user", slurm::uid_of(user)))));
  const Strings known = fences.partitions ? keys_of(*fences.partitions) : Strings{};
  for (const std::string &name : choice.partitions) {
    if (!contains(known, name))
      return fail("--partition: you can see no partition {}{}", quote(name),
                  did_you_mean(name, known));
  }
  filter.partitions = choice.partitions;
  return filter;
}

void print_as_json(const Scene &scene) {
  const auto number = [](const std::optional<double> &value) {
    return value ? Json(*value) : Json();
  };
  Json units = Json::array();
  for (const Row &row : scene.rows) {
    units.push_back({{"node", row.node},
                     {"unit", row.name},
                     {"temperature_celsius", number(row.temperature)},
                     {"power_watts", number(row.watts)}});
    add_standing(row, units.back());
  }
  Json waiting = Json::array();
  for (const Waiter &one : scene.waiters)
    waiting.push_back(
        {{"job", one.job}, {"user", one.user}, {"request", one.request}, {"reason", one.why}});
  print_json({{"units", units},
              {"waiting", waiting},
              {"omitted_waiting", scene.waiting - scene.waiters.size()}});
}

void print_once(const Scene &scene, bool has_colours) {
  winsize size{};
  const bool has_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  const Frame frame(scene, has_size ? size.ws_col : 80);
  const auto print = [has_colours](const Line &line) {
    std::string text;
    for (const Span &span : line)
      text += has_colours ? in_colour(span.state, span.text) : span.text;
    fmt::print("{}\n", text.substr(0, text.find_last_not_of(' ') + 1));
  };
  std::ranges::for_each(frame.head(), print);
  for (std::size_t nth = 0; nth < scene.rows.size(); ++nth) print(frame.row(nth));
  std::ranges::for_each(frame.foot(), print);
}

class LiveView {
 public:
  LiveView(const Config &config, Filter filter, Sighting sighting, const Screen &screen)
      : config_(config),
        filter_(std::move(filter)),
        sighting_(std::move(sighting)),
        screen_(screen) {}

  void run(std::chrono::seconds interval) {
    auto next_turn = Clock::now() + interval;
    for (Key key = Key::redraw; key != Key::quit; key = Screen::read_key()) {
      if (!answer_.valid() && Clock::now() >= next_turn) {
        ask();
        next_turn = Clock::now() + interval;
      }
      const bool has_news = take_answer();
      if (has_news || key == Key::redraw)
        scene_ = scene_of(config_, sighting_, filter_, Screen::height() / 4);
      if (has_news || key != Key::none) draw(key);
    }
  }

 private:
  // A slurmctld that is away must not hold up the keys, so the question has a thread and a copy.
  void ask() {
    std::packaged_task<Result<Sighting>()> task([next = sighting_]() mutable -> Result<Sighting> {
      TRY(next.advance());
      return std::move(next);
    });
    answer_ = task.get_future();
    std::thread(std::move(task)).detach();
  }

  bool take_answer() {
    if (!answer_.valid() || answer_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return false;
    Result<Sighting> next = answer_.get();
    error_ = error_of(next);
    if (next) sighting_ = std::move(*next);
    return true;
  }

  void scroll(Key key, std::size_t page) {
    const std::size_t last = scene_.rows.size() - std::min(page, scene_.rows.size());
    if (key == Key::up || key == Key::page_up) top_ -= std::min(top_, key == Key::up ? 1 : page);
    if (key == Key::down || key == Key::page_down) top_ += key == Key::down ? 1 : page;
    top_ = key == Key::first ? 0 : key == Key::last ? last : std::min(top_, last);
  }

  Span last_line(std::size_t end) const {
    if (!error_.empty()) return {printable(error_), unit_state::unhealthy};
    if (!scene_.warnings.empty()) return {printable(scene_.warnings.front()), unit_state::cleaning};
    return {fmt::format("{} to {} of {}; arrows and page keys scroll, q ends",
                        std::min(top_ + 1, end), end, scene_.rows.size()),
            unit_state::blocked};
  }

  void draw(Key key) {
    const Frame frame(scene_, Screen::width());
    Lines lines = frame.head();
    const Lines foot = frame.foot();
    const std::size_t taken = lines.size() + foot.size() + 1;
    const std::size_t page = std::max(Screen::height(), taken + 1) - taken;
    scroll(key, page);
    const std::size_t end = std::min(top_ + page, scene_.rows.size());
    for (std::size_t nth = top_; nth < end; ++nth) lines.push_back(frame.row(nth));
    append(lines, foot);
    lines.push_back({last_line(end)});
    screen_.show(lines);
  }

  const Config &config_;
  const Filter filter_;
  Sighting sighting_;
  const Screen &screen_;
  std::future<Result<Sighting>> answer_;
  std::string error_;
  Scene scene_;
  std::size_t top_ = 0;
};

}  // namespace

Result<int> top(const Options &options, const TopChoice &choice) {
  const Config config = TRY(slurm::load_config(options.config_file));
  slurm::initialise();
  Sighting sighting = TRY(with_progress("asking slurmctld", Sighting::first));
  Filter filter = TRY(filter_of(config, options, choice, sighting.fences));
  const bool has_colours = wants_colours(choice.colour);
  if (choice.once || options.json || !is_able_terminal(STDOUT_FILENO)) {
    const Scene scene = scene_of(config, sighting, filter, most_printed_waiters);
    for (const std::string &warning : scene.warnings) warn(warning);
    options.json ? print_as_json(scene) : print_once(scene, has_colours);
    return 0;
  }
  {
    const std::unique_ptr<Screen> screen = TRY(Screen::open(has_colours));
    LiveView(config, std::move(filter), std::move(sighting), *screen)
        .run(std::chrono::seconds(choice.interval_s));
  }
  // A question may still be under way, and Slurm's library must not be taken down beneath it.
  std::_Exit(0);
}

}  // namespace sfpga::cli
