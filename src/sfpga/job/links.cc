// SPDX-License-Identifier: GPL-2.0-or-later
// sfpga links set: rewires a running job, on all its nodes or on none.
#include <random>

#include "sfpga/job/local_agent.h"

namespace sfpga::cli {
namespace {

class Rewiring {
 public:
  Rewiring(const Options &options, std::size_t component)
      : options_(options), component_(component) {}

  // Has each node check the spec, and gives the new links.
  Result<Strings> check(const std::string &spec) {
    Strings links;
    for (const Json &answer : TRY(run(rewiring::check, spec))) {
      token_ = std::max(token_, answer["token"].get<std::uint64_t>());
      if (!answer.contains("links")) continue;
      answer["links"].get_to(links);
      answer["old_spec"].get_to(old_spec_);
    }
    // The new token is above every earlier one. Chance decides between two that begin at once.
    token_ = (token_ | UINT32_MAX) + 1 + std::random_device()();
    return links;
  }

  Status change_to(const std::string &spec) {
    TRY(run(rewiring::disconnect, spec));
    TRY(run(rewiring::connect, spec));
    return {};
  }

  // Tries to make the old links again, and tells how that has left the job.
  std::string fall_back() {
    if (!is_overtaken_ && change_to(old_spec_)) return "the job has its old links again";
    const Result<Json> cut = is_overtaken_ ? Json() : run(rewiring::disconnect, old_spec_);
    if (is_overtaken_) return "the links are as that one makes them";
    return cut ? "nor could the old links be made again, so the job has none"
               : "and some links may be left, until the job ends (" + cut.error().message + ")";
  }

 private:
  // Gives each node's answer, or the error of the first that failed.
  Result<Json> run(const std::string &phase, const std::string &spec) {
    const Json answers = TRY(run_on_all_nodes("rewiring: " + phase,
                                              {"links", "phase", "--config", options_.config_file,
                                               "--", phase, std::to_string(token_), "=" + spec},
                                              component_));
    is_overtaken_ = std::ranges::any_of(
        answers, [](const Json &answer) { return answer.value("overtaken", false); });
    if (is_overtaken_) return fail("another 'sfpga links set' has begun meanwhile");
    for (const Json &answer : answers) {
      if (answer.contains("error"))
        return fail("{}: {}", answer["node"].get<std::string>(),
                    answer["error"].get<std::string>());
    }
    return answers;
  }

  const Options &options_;
  const std::size_t component_;
  std::uint64_t token_ = 0;
  std::string old_spec_;
  bool is_overtaken_ = false;
};

}  // namespace

Result<int> set_links(const Options &options, const Strings &specs, std::size_t component) {
  const std::string spec = TRY(within("the links", normalised_links(join(specs))));
  Rewiring rewiring(options, component);
  const Strings links = TRY(rewiring.check(spec));
  if (const Status changed = rewiring.change_to(spec); !changed)
    return fail("{}; {}", changed.error().message, rewiring.fall_back());
  print_links(options.json, links, 0);
  return 0;
}

// The spec comes after a '=', since it can be empty. Errors are printed once, by set_links().
Result<int> rewire_here(const Options &options, const Strings &words) {
  const auto token = words.size() == 3 ? parse_unsigned(words[1]) : std::nullopt;
  if (!token || !words[2].starts_with('=')) return fail("use 'sfpga links set'");
  const LocalNode node = TRY(node_of_job(options));
  const std::string spec = words[2].substr(1);
  Result<AgentReply> reply = ask_local_agent(node, AgentRequest::rewire({words[0], *token, spec}));
  Json answer{{"node", node.name}};
  if (reply) answer.update({{"token", reply->rewiring}, {"overtaken", reply->busy}});
  if (!reply) {
    answer["error"] = reply.error().message;
  } else if (words[0] == rewiring::check && reply->network.members.at(0).node == node.name) {
    answer["old_spec"] = std::exchange(reply->network.spec, spec);
    answer["links"] = reply->network.link_names();
  }
  print_json({{"units", Json::array({answer})}});
  return 0;
}

}  // namespace sfpga::cli
