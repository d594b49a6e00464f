// SPDX-License-Identifier: GPL-2.0-or-later
// The Serial Vector Format: statements that drive a JTAG port, each of which ends with a semicolon.
// One of them can hold a whole bitstream, so only the start of each is kept.
#include <charconv>

#include "bitstream/formats/formats.h"

namespace sfpga::formats {
namespace {

constexpr std::size_t kept_size = 200;

bool is_keyword(std::string_view word) {
  constexpr auto keywords = std::to_array<std::string_view>(
      {"ENDDR", "ENDIR", "FREQUENCY", "HDR", "HIR", "PIO", "PIOMAP", "RUNTEST", "SDR", "SIR",
       "STATE", "TDR", "TIR", "TRST", "LOOP", "ENDLOOP"});
  return contains(keywords, word);
}

// Writes each statement on a line of its own, in upper case and with single spaces.
class Scanner {
 public:
  explicit Scanner(ImageFacts &facts) : facts_(facts) {}

  Result<std::string> scan(std::string_view block) {
    for (const char letter : block) {
      if (letter == '\n' || letter == '\r') end_comment();
      if (letter == '\n') ++line_;
      if (is_in_comment_ || letter == '!' || letter == '/') {
        is_in_comment_ = true;
        if (comment_.size() < kept_size) comment_ += letter;
      } else if (letter == ' ' || (letter >= '\t' && letter <= '\r')) {
        is_space_due_ = !is_in_brackets_;
      } else if (letter == ';') {
        TRY(end_statement());
      } else if (letter > ' ' && letter <= '~') {
        add(letter);
      } else {
        return fail("its line {} has a character that SVF does not allow", line_);
      }
    }
    return std::exchange(plain_, {});
  }

  bool has_statement() const { return has_statement_; }

  Status finish() const {
    if (!statement_.empty()) return fail("it is truncated: its last statement has no semicolon");
    return has_scan_ ? Status{} : fail("it is an SVF file that shifts nothing");
  }

 private:
  void add(char letter) {
    if ((is_space_due_ || letter == '(') && !statement_.empty()) put(' ');
    is_space_due_ = letter == ')';
    is_in_brackets_ = letter == '(' || (is_in_brackets_ && letter != ')');
    put(letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter);
  }

  void put(char letter) {
    plain_ += letter;
    if (statement_.size() < kept_size) statement_ += letter;
  }

  // Quartus names the part only here.
  void end_comment() {
    constexpr std::string_view device = "!Device #1: ";
    if (comment_.starts_with(device) && facts_.part.empty())
      facts_.part = part_of_idcode(idcode_of_part(comment_.substr(device.size())));
    comment_.clear();
    is_in_comment_ = false;
  }

  Status end_statement() {
    if (statement_.empty()) return {};
    const Strings words = split(std::exchange(statement_, {}), " ");
    if (!is_keyword(words[0]) || is_in_brackets_)
      return fail("its line {} ends a statement that is not SVF: {}", line_,
                  quote(join(words, " ")));
    has_statement_ = true;
    has_scan_ = has_scan_ || words[0] == "SIR" || words[0] == "SDR";
    if (words[0] == "SDR" && reads_idcode_) note_idcode(words);
    if (words[0] == "SIR" && words.size() > 3) {
      // These are the instructions of AMD, Lattice, Gowin and Altera.
      reads_idcode_ = contains(Strings{"6(09)", "8(E0)", "8(11)", "10(006)"}, words[1] + words[3]);
    }
    plain_ += ";\n";
    return {};
  }

  void note_idcode(const Strings &words) {
    const auto key = std::ranges::find(words, "TDO");
    if (!facts_.idcode.empty() || words.end() - key < 2 || key[1].size() != 10) return;
    std::uint32_t idcode = 0;
    std::from_chars(&key[1][1], &key[1][9], idcode, 16);
    if (maker_of(canonical_idcode(idcode)) != Maker::unknown)
      facts_.idcode = canonical_idcode(idcode);
  }

  ImageFacts &facts_;
  std::string plain_;
  std::string statement_;
  std::string comment_;
  std::uint64_t line_ = 1;
  bool is_in_comment_ = false;
  bool is_in_brackets_ = false;
  bool is_space_due_ = false;
  bool reads_idcode_ = false;
  bool has_statement_ = false;
  bool has_scan_ = false;
};

Status scan_file(const ByteRange &file, ImageFacts &facts, const Take &take) {
  Scanner scanner(facts);
  for (std::uint64_t at = 0; at < file.size();) {
    const std::string block = TRY(file.read_some(at, 65536));
    TRY(take(TRY(scanner.scan(at == 0 ? without_byte_order_mark(block) : block))));
    at += block.size();
  }
  return scanner.finish();
}

}  // namespace

bool is_svf(std::string_view head) {
  ImageFacts unused;
  Scanner scanner(unused);
  static_cast<void>(scanner.scan(without_byte_order_mark(head)));
  return scanner.has_statement();
}

Status parse_svf(const ByteRange &file, Identity &identity) {
  identity.facts.format = image_format::svf;
  return scan_file(file, identity.facts, [](std::string_view) { return Status{}; });
}

Status write_plain_svf(const ByteRange &file, const Take &take) {
  ImageFacts unused;
  return scan_file(file, unused, take);
}

}  // namespace sfpga::formats
