// SPDX-License-Identifier: GPL-2.0-or-later
// A strict reader over libyaml. Every error names the file, the line and the key.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "util/result.h"
#include "util/text.h"

struct yaml_node_s;

namespace sfpga {

class YamlMap;

class YamlNode {
 public:
  // `file` is only a label for messages.
  static Result<YamlNode> parse(const std::string &file, const std::string &text);

  // Gives the key under which a map has this value.
  const std::string &key() const { return key_; }
  bool is_list() const;
  bool is_map() const;

  Result<std::string> text() const;
  Result<unsigned> number(unsigned least, unsigned most) const;
  Result<bool> boolean() const;
  // Tells `none` from a number or a path. Fails for a misspelt `none`.
  Result<bool> is_none() const;
  // Refuses a comma, since such paths reach jobs in comma-separated variables.
  Result<std::string> absolute_path() const;
  Result<std::vector<YamlNode>> list() const;
  // A single value counts as a list of one.
  Result<std::vector<YamlNode>> one_or_list() const;
  // Takes one name, a list of them, or several with commas between, as slurm.conf does.
  Result<Strings> names() const;
  // Reads a map whose keys the user chooses, with merge keys (<<) applied.
  Result<std::vector<YamlNode>> entries() const;
  // Reads a map in which any other key is a mistake.
  Result<YamlMap> map(const Strings &known_keys) const;

  // Call this on the root before map(), since a newer file may have keys that we do not know.
  Status check_version(unsigned version) const;

  Failure mistake(std::string_view what) const;

 private:
  struct Document;

  YamlNode child(int index, std::string key, std::string path, std::size_t line) const;
  bool is_null() const;
  Result<std::vector<YamlNode>> merged_entries(unsigned &merges_left) const;

  std::shared_ptr<Document> document_;
  const yaml_node_s *node_ = nullptr;
  std::string key_;
  std::string path_;
  std::shared_ptr<const Strings> outer_keys_;  // The nearest map() around this one knows these.
  std::size_t line_ = 1;
};

class YamlMap {
 public:
  YamlMap(YamlNode self, std::vector<YamlNode> entries)
      : self_(std::move(self)), entries_(std::move(entries)) {}

  std::optional<YamlNode> find(std::string_view key) const;
  Result<YamlNode> require(std::string_view key) const;

 private:
  YamlNode self_;
  std::vector<YamlNode> entries_;
};

// Reads a program's path, or a list of that and its arguments. Only `fields` may stand in braces.
Result<Strings> read_program(const YamlNode &node, const Strings &fields);
// Reads the map under `settings`, which is passed on to a site's program.
Result<Fields> read_program_settings(const YamlMap &map);
// Fails if `text`, which is that of `node`, has a {field} that is not among these.
Status check_fields(const YamlNode &node, const std::string &text, const Strings &fields);

}  // namespace sfpga
