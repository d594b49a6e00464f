// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/parts.h"

#include <fmt/format.h>

#include <array>

#include "util/text.h"

namespace sfpga {
namespace {

struct KnownPart {
  std::string_view name;
  std::uint32_t idcode = 0;
  std::uint32_t data_size = 0;  // Parts of one die have the same.
  unsigned done_bit = 0;
};

// Of the parts that share an IDCODE, the first gives it its name.
constexpr auto known_parts = std::to_array<KnownPart>({
    // clang-format off
    {"xc3s500e", 0x01c22093},  {"xc6slx9", 0x04001093},   {"xc6slx16", 0x04002093},
    {"xc7s6", 0x03622093},     {"xc7s15", 0x03620093},    {"xc7s25", 0x037c4093},
    {"xc7s50", 0x0362f093},    {"xc7a15t", 0x0362e093},   {"xc7a35t", 0x0362d093},
    {"xc7a50t", 0x0362c093},   {"xc7a75t", 0x03632093},   {"xc7a100t", 0x03631093},
    {"xc7a200t", 0x03636093},  {"xc7k70t", 0x03647093},   {"xc7k160t", 0x0364c093},
    {"xc7k325t", 0x03651093},  {"xc7z007s", 0x03723093},  {"xc7z010", 0x03722093},
    {"xc7z020", 0x03727093},   {"xc7z045", 0x03731093},   {"xck26", 0x04a49093},
    {"xczu7ev", 0x04730093},   {"xczu9eg", 0x04738093},   {"xczu11eg", 0x04740093},
    {"xcu55c", 0x04b7d093},    {"xcvu9p", 0x04b31093},

    {"LFE5U-25F", 0x41111043},    {"LFE5U-45F", 0x41112043},    {"LFE5U-85F", 0x41113043},
    {"LFE5U-12F", 0x21111043},    {"LFE5UM-25F", 0x01111043},   {"LFE5UM-45F", 0x01112043},
    {"LFE5UM-85F", 0x01113043},   {"LFE5UM5G-25F", 0x81111043}, {"LFE5UM5G-45F", 0x81112043},
    {"LFE5UM5G-85F", 0x81113043},

    {"iCE40LP384", 0, 182 * 80},  {"iCE40HX1K", 0, 332 * 144},  {"iCE40LP1K", 0, 332 * 144},
    {"iCE40HX8K", 0, 872 * 272},  {"iCE40LP8K", 0, 872 * 272},  {"iCE40HX4K", 0, 872 * 272},
    {"iCE40LP4K", 0, 872 * 272},  {"iCE40UP5K", 0, 692 * 336},  {"iCE40UP3K", 0, 692 * 336},

    {"GW1N-1", 0x0900281b},    {"GW1NZ-1", 0x0100681b},   {"GW1N-4", 0x0100381b},
    {"GW1NSR-4C", 0x0100981b}, {"GW1NR-9C", 0x0100481b},  {"GW1N-9C", 0x0100481b},
    {"GW2AR-18", 0x0000081b},  {"GW2A-18", 0x0000081b},   {"GW2A-55", 0x0000281b},
    {"GW5A-25", 0x0001281b},

    {"EP4CE6", 0x020f10dd, 368011, 226},   {"EP4CE10", 0x020f10dd, 368011, 226},
    {"10CL006", 0x020f10dd, 368011, 226},  {"10CL010", 0x020f10dd, 368011, 226},
    {"EP4CE15", 0x020f20dd, 510856, 409},  {"10CL016", 0x020f20dd, 510856, 409},
    {"EP4CE22", 0x020f30dd, 718569, 286},  {"10CL025", 0x020f30dd, 718569, 286},
    {"EP4CE115", 0x020f70dd, 3571462, 613},
    {"5CEBA4", 0x02b050dd, 2632660, 163},  {"5CEFA4", 0x02b050dd, 2632660, 163},
    {"5CEBA2", 0x02b150dd, 2632660, 163},  {"5CEFA2", 0x02b150dd, 2632660, 163},
    {"5CSEBA6", 0x02d020dd, 7007204, 19},  {"5CSXFC6", 0x02d020dd, 7007204, 19},
    {"5CSEMA5", 0x02d120dd, 7007204},      {"5CSEMA4", 0x02d010dd, 4244820},
    {"10M08S", 0x031820dd},                {"10M50D", 0x031050dd},
    // clang-format on
});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

Maker maker_of(const KnownPart &part) {
  return part.idcode == 0 ? Maker::lattice : sfpga::maker_of(canonical_idcode(part.idcode));
}

// Drops AMD's prefix and the speed grade.
std::string device_and_package(std::string_view part) {
  std::string name = to_lower(part);
  if (name.starts_with("xc") || name.starts_with("xa") || name.starts_with("xq")) name.erase(0, 2);
  std::size_t dash = name.find('-');
  if (dash != std::string::npos && !is_digit(name[dash + 1])) {
    dash = name.erase(dash, 1).find('-');
  }
  return name.substr(0, dash);
}

// An xcu25 is no xcu250.
bool begins_with_name(const std::string &text, const std::string &name) {
  return !name.empty() && text.starts_with(name) && !is_digit(text[name.size()]);
}

// People leave out the letter after the size, and Gowin puts the voltage before it.
bool is_named_by(const KnownPart &part, std::string_view written) {
  std::string text = to_lower(written);
  std::string name = to_lower(part.name);
  const Maker maker = maker_of(part);
  if (maker == Maker::amd) {
    text = device_and_package(written);
    name = device_and_package(name);
  }
  if (maker == Maker::gowin) {
    for (const char *voltage : {"-lv", "-uv", "-zv"}) {
      if (const std::size_t at = text.find(voltage); at != std::string::npos) text.erase(at + 1, 2);
    }
  }
  if (name.ends_with('t') || name.ends_with('f')) name.pop_back();
  return begins_with_name(text, name);
}

template <typename Predicate>
const KnownPart *find_part(Predicate is_it) {
  const auto *found = std::ranges::find_if(known_parts, is_it);
  return found != known_parts.end() ? found : nullptr;
}

const KnownPart *part_named(std::string_view written) {
  return find_part([written](const KnownPart &part) { return is_named_by(part, written); });
}

const KnownPart *part_with(std::string_view idcode) {
  return find_part([idcode](const KnownPart &part) {
    return part.idcode != 0 && canonical_idcode(part.idcode) == idcode;
  });
}

std::string name_of(const KnownPart *part) {
  return part != nullptr ? std::string(part->name) : "";
}

}  // namespace

std::string canonical_idcode(std::uint32_t idcode) {
  return fmt::format("{:08x}", idcode & 0x0fffffffU);
}

Maker maker_of(std::string_view idcode) {
  if (idcode.ends_with("093")) return Maker::amd;
  if (idcode.ends_with("0dd")) return Maker::altera;
  if (idcode.ends_with("81b")) return Maker::gowin;
  return idcode.ends_with("043") ? Maker::lattice : Maker::unknown;
}

bool is_same_part(std::string_view left, std::string_view right) {
  const KnownPart *one = part_named(left);
  const KnownPart *other = part_named(right);
  const auto is_not_amds = [](const KnownPart *part) {
    return part != nullptr && maker_of(*part) != Maker::amd;
  };
  // Only AMD's names follow a rule by which those that we do not know can be compared.
  if (is_not_amds(one) || is_not_amds(other)) {
    if (one == nullptr || other == nullptr) return true;
    return one->data_size != 0 ? one->data_size == other->data_size : one->idcode == other->idcode;
  }
  const std::string first = device_and_package(left);
  const std::string second = device_and_package(right);
  return begins_with_name(first, second) || begins_with_name(second, first);
}

std::string idcode_of_part(std::string_view part) {
  const KnownPart *known = part_named(part);
  return known != nullptr && known->idcode != 0 ? canonical_idcode(known->idcode) : "";
}

std::string part_of_idcode(std::string_view idcode) { return name_of(part_with(idcode)); }

std::string part_of_whole_idcode(std::uint32_t idcode) {
  const KnownPart *exact =
      find_part([idcode](const KnownPart &part) { return idcode != 0 && part.idcode == idcode; });
  const std::string without_revision = canonical_idcode(idcode);
  return exact != nullptr || maker_of(without_revision) == Maker::lattice
             ? name_of(exact)
             : part_of_idcode(without_revision);
}

std::string part_of_data_size(std::uint64_t size) {
  return name_of(
      find_part([size](const KnownPart &part) { return size != 0 && part.data_size == size; }));
}

std::optional<unsigned> done_bit_of(std::string_view idcode) {
  const KnownPart *known = part_with(idcode);
  return known != nullptr && known->done_bit != 0 ? std::optional(known->done_bit) : std::nullopt;
}

}  // namespace sfpga
