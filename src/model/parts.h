// SPDX-License-Identifier: GPL-2.0-or-later
// FPGAs by name and by IDCODE.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sfpga {

enum class Maker { unknown, amd, altera, gowin, lattice };

// Gives the spelling in which IDCODEs are compared: eight hex digits, without the revision.
std::string canonical_idcode(std::uint32_t idcode);
Maker maker_of(std::string_view idcode);

// Tells whether both may name one device, perhaps with a package: xc7z020 and 7z020clg400.
bool is_same_part(std::string_view left, std::string_view right);

// These give "" for a part that we do not know.
std::string idcode_of_part(std::string_view part);
std::string part_of_idcode(std::string_view idcode);
// Lattice tells some parts apart by the digit in which others have their revision.
std::string part_of_whole_idcode(std::uint32_t idcode);
// An .rbf says no more of its part than its size in bytes. An iCE40's image has that of a bank.
std::string part_of_data_size(std::uint64_t size);

// Gives where an Altera part shows CONF_DONE in its boundary scan.
std::optional<unsigned> done_bit_of(std::string_view idcode);

}  // namespace sfpga
