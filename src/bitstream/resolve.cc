// SPDX-License-Identifier: GPL-2.0-or-later
#include "bitstream/resolve.h"

#include "bitstream/digest.h"

namespace sfpga {
namespace {

std::string describe_catalog(const Config &config) {
  constexpr std::size_t most_listed = 20;
  Strings names;
  for (const auto &entry : config.catalog) names.push_back(entry.first);
  if (names.empty()) return "the catalogue is empty";
  if (names.size() > most_listed) {
    names.resize(most_listed);
    names.emplace_back("...");
  }
  return "the catalogue has " + join(names, ", ");
}

Result<Design> resolve_design(const std::string &word, const Config &config) {
  if (word.empty()) return fail("a name is missing; write --fpga-bitstream=DESIGN[,DESIGN...]");
  if (config.catalog.contains(word)) return Design{word, "", ""};
  if (!contains(word, '/') && !path_exists(word)) {
    return fail("{} is neither a catalogue design nor a file here; {}", quote(word),
                describe_catalog(config));
  }
  std::error_code code;
  const Path path = std::filesystem::absolute(word, code);
  if (code) return fail("cannot find the working directory: {}", code.message());
  const FileDescriptor file = TRY(open_bitstream(path));
  return Design{"", path, TRY(within(quote(path.native()), digest_bitstream(file.get())))};
}

}  // namespace

Result<Designs> resolve_designs(std::string_view option, const Config &config) {
  Designs designs;
  for (const std::string &word : option.empty() ? Strings{""} : split(option)) {
    designs.push_back(TRY(resolve_design(word, config)));
  }
  return designs;
}

}  // namespace sfpga
