// SPDX-License-Identifier: GPL-2.0-or-later
// Leaves the switch to a program of the site's. slurm-fpga-programs(7) has the contract.
#include "fabric/fabric.h"

#include "process/program.h"

namespace sfpga {
namespace {

using Json = nlohmann::json;

class CommandFabric : public Fabric {
 public:
  CommandFabric(SwitchProgram program, std::string node)
      : program_(std::move(program)), node_(std::move(node)) {}

  Status connect(const Attachment &attachment) override { return ask("connect", attachment); }
  Status disconnect(const Attachment &attachment) override { return ask("disconnect", attachment); }
  // The switch cannot be looked into, so sfpgad disconnects each channel that it has on record.
  Status sweep(const std::set<Channel> & /*in_use*/) override { return {}; }

 private:
  Status ask(const std::string &operation, const Attachment &attachment) const {
    const Network &network = attachment.network;
    const auto describe = [&](const Port &port) {
      return Json{{"node", network.node_of(port)},
                  {"unit", network.unit_of(port).name},
                  {"address", network.unit_of(port).address},
                  {"port", port.number},
                  {"local", network.node_of(port) == node_}};
    };
    Json ports = Json::array();
    for (const Port &port : network.ports()) ports.push_back(describe(port));
    Json links = Json::array();
    for (const Link &link : TRY(network.links()))
      links.push_back(
          {{"from", describe(link.from)}, {"to", link.to ? describe(*link.to) : Json()}});
    TRY(ask_json_program(program_.program, operation,
                         {{"node", node_},
                          {"settings", program_.settings},
                          {"job", attachment.job.id},
                          {"channel", attachment.channel},
                          {"ports", ports},
                          {"links", links}}));
    return {};
  }

  const SwitchProgram program_;
  const std::string node_;
};

}  // namespace

std::unique_ptr<Fabric> make_command_fabric(const SwitchProgram &program, const std::string &node) {
  return std::make_unique<CommandFabric>(program, node);
}

}  // namespace sfpga
