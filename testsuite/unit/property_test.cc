// SPDX-License-Identifier: GPL-2.0-or-later
// What must hold for every layout, history and text. Each case comes from its own seed, which a
// failure names.
#include <functional>
#include <random>
#include <set>

#include "fixtures.h"
#include "records/job_record.h"
#include "sched/channel_pool.h"
#include "sched/placement.h"

namespace sfpga::test {
namespace {

class Case {
 public:
  explicit Case(unsigned seed) : seed_(seed), engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }

  template <typename T>
  T one_of(const std::vector<T> &choices) {
    return choices[below(choices.size())];
  }

  std::string text() {
    const Strings pieces{"a", " ", ",", "\"", "\\", "{", "}", "\n", "é", R"("fpga":{"version":)"};
    std::string made;
    for (std::size_t left = below(8); left > 0; --left) made += one_of(pieces);
    return made;
  }

  std::string damaged(std::string intact) {
    for (std::size_t left = 1 + below(3); left > 0 && !intact.empty(); --left) {
      const std::string put =
          one_of<std::string>({"", text(), std::string(1, static_cast<char>(below(256))),
                               intact.substr(below(intact.size()), below(30))});
      intact.replace(below(intact.size()), below(4), put);
    }
    return intact;
  }

  Layout layout() {
    std::vector<Board> boards(1 + below(4));
    for (std::size_t i = 0; i < boards.size(); ++i) {
      boards[i].name = boards[i].address = fmt::format("b{}", i);
      boards[i].model.gres_type = one_of<std::string>({"", "u55c", "u250"});
      for (std::size_t left = below(6); left > 0; --left) {
        boards[i].model.region_types.push_back(one_of<std::string>({"", "small", "large"}));
      }
    }
    return Layout(boards);
  }

  void expect(bool condition, Place place = here()) const {
    if (!condition) fail_test(fmt::format("false for the seed {}", seed_), place);
  }

 private:
  unsigned seed_;
  std::mt19937 engine_;
};

void for_each_case(unsigned count, const std::function<void(Case &)> &body) {
  for (unsigned seed = 1; seed <= count; ++seed) {
    Case one(seed);
    body(one);
  }
}

// Told from the names alone, so that it shares no code with what it judges.
bool share_hardware(const std::string &left, const std::string &right) {
  return left == right || left.starts_with(right + "r") || right.starts_with(left + "r");
}

struct Moment {
  const Layout &layout;
  Bits held;
  std::string type;
  std::size_t count;
  Placement placement;
  std::optional<Bits> placed;

  const std::string &name(std::size_t bit) const { return layout.offers()[bit].unit.name; }

  Bits free() const {
    Bits bits;
    for (std::size_t bit = 0; bit < layout.offers().size(); ++bit) {
      const auto blocks = [&](std::size_t other) { return share_hardware(name(bit), name(other)); };
      if (layout.offers()[bit].type == type && std::ranges::none_of(held, blocks))
        bits.push_back(bit);
    }
    return bits;
  }
};

// Jobs of random types come and go on random nodes; `check` sees each request.
void for_each_request(const std::function<void(Case &, const Moment &)> &check) {
  for_each_case(300, [&](Case &random) {
    const Layout layout = random.layout();
    std::vector<Bits> jobs;
    for (int turn = 0; turn < 40; ++turn) {
      if (!jobs.empty() && random.below(3) == 0) {
        jobs.erase(jobs.begin() + static_cast<std::ptrdiff_t>(random.below(jobs.size())));
      }
      Moment now{
          layout,
          {},
          random.one_of(layout.types()).type,
          1 + random.below(3),
          random.one_of<Placement>({Placement::pack, Placement::first_fit, Placement::round_robin,
                                    Placement::hybrid, Placement::delay}),
          {}};
      for (const Bits &job : jobs) now.held.insert(now.held.end(), job.begin(), job.end());
      std::vector<UnitScore> scores(layout.offers().size());
      for (UnitScore &one : scores)
        one = {random.below(4) == 0, random.below(2) == 0, random.below(5), random.below(5)};
      now.placed = place(layout, now.held, now.type, now.count, {now.placement, scores});
      check(random, now);
      if (now.placed) jobs.push_back(*now.placed);
    }
  });
}

}  // namespace

TEST(a_job_is_placed_exactly_when_enough_is_free_and_only_on_that) {
  for_each_request([](Case &random, const Moment &now) {
    const Bits free = now.free();
    random.expect(now.placed.has_value() == (free.size() >= now.count));
    if (!now.placed) return;
    const std::set<std::size_t> placed(now.placed->begin(), now.placed->end());
    random.expect(placed.size() == now.count && std::ranges::includes(free, placed));
  });
}

TEST(the_overlaps_that_slurm_is_given_leave_it_exactly_the_free_units) {
  for_each_request([](Case &random, const Moment &now) {
    Bits unblocked;
    for (std::size_t bit = 0; bit < now.layout.offers().size(); ++bit) {
      const auto is_held = [&](std::size_t other) { return contains(now.held, other); };
      if (now.layout.offers()[bit].type != now.type) continue;
      if (std::ranges::none_of(now.layout.overlapping(bit), is_held)) unblocked.push_back(bit);
    }
    random.expect(unblocked == now.free());
  });
}

// Slurm picks the lowest bits that the free units overlap, and counts the records of the type
// that those touch. slurmctld crashes if that comes to more than it picked.
TEST(slurms_own_pick_counts_each_bit_once) {
  for_each_request([](Case &random, const Moment &now) {
    if (!now.placed) return;
    std::set<std::size_t> candidates;
    for (const std::size_t bit : now.free()) {
      candidates.insert(now.layout.overlapping(bit).begin(), now.layout.overlapping(bit).end());
    }
    auto picked = candidates.begin();
    for (std::size_t i = 0; i < now.count; ++i, ++picked) {
      const auto is_of_type = [&](std::size_t bit) {
        return now.layout.offers()[bit].type == now.type;
      };
      random.expect(std::ranges::count_if(now.layout.overlapping(*picked), is_of_type) == 1);
    }
  });
}

TEST(packing_keeps_a_job_on_one_board_whenever_one_can_hold_it) {
  for_each_request([](Case &random, const Moment &now) {
    if (!now.placed || (now.placement != Placement::pack && now.placement != Placement::hybrid))
      return;
    const auto most_on_a_board = [&](const Bits &bits) {
      std::map<std::size_t, std::size_t> counts;
      std::size_t most = 0;
      for (const std::size_t bit : bits)
        most = std::max(most, ++counts[now.layout.offers()[bit].unit.board]);
      return most;
    };
    random.expect(most_on_a_board(*now.placed) == std::min(now.count, most_on_a_board(now.free())));
  });
}

TEST(a_pool_gives_no_channel_twice_and_loses_none_through_resizing) {
  for_each_case(300, [](Case &random) {
    std::vector<Channel> held;
    for (int restart = 0; restart < 5; ++restart) {
      const auto first = static_cast<Channel>(1 + random.below(4));
      const auto size = static_cast<Channel>(1 + random.below(6));
      const auto in_pool = [&](Channel channel) {
        return channel >= first && channel < first + size;
      };
      ChannelPool pool(first, size);
      for (const Channel channel : held) pool.mark_used(channel);
      for (int turn = 0; turn < 30; ++turn) {
        if (!held.empty() && random.below(2) == 0) {
          std::swap(held[random.below(held.size())], held.back());
          pool.release(held.back());
          held.pop_back();
          continue;
        }
        const auto channel = pool.acquire();
        random.expect(channel.has_value() == (std::ranges::count_if(held, in_pool) < size));
        if (!channel) continue;
        random.expect(in_pool(*channel) && !contains(held, *channel));
        held.push_back(*channel);
      }
    }
  });
}

TEST(job_info_and_the_record_come_back_whole_whatever_text_they_hold) {
  for_each_case(1000, [](Case &random) {
    Allocation allocation;
    allocation.type = random.text();
    allocation.error = random.text();
    allocation.designs = {{"", "/" + random.text() + "x", random.text()}};
    allocation.units = {{"n" + random.text(), {random.text()}}, {"m", {}}};
    random.expect(value_of(decode_allocation(encode_allocation(allocation))) == allocation);

    const auto site =
        random.one_of<std::string>({"", "plain text", R"({"a":[1,{"b":"}"}]})", "{ odd"});
    const std::string comment = with_record(with_record(site, {}), record_of(allocation));
    random.expect(value_of(find_record(comment)) == record_of(allocation));
    random.expect(without_our_key(comment) == site);
  });
}

TEST(a_damaged_fpga_yaml_is_refused_with_a_line_or_gives_layouts_that_slurm_can_take) {
  for_each_case(1500, [](Case &random) {
    const auto config = parse(random.damaged(site_yaml));
    if (!config) return random.expect(config.error().message.starts_with("fpga.yaml:"));
    for (const NodeGroup &group : config->groups) {
      const std::vector<Offer> &offers = group.layout.offers();
      for (std::size_t bit = 0; bit < offers.size(); ++bit) {
        for (const std::size_t other : group.layout.overlapping(bit)) {
          random.expect(other == bit || offers[other].type != offers[bit].type);
        }
      }
    }
  });
}

}  // namespace sfpga::test
