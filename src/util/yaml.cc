// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/yaml.h"

#include <yaml.h>

#include <set>

#include "util/nearest.h"

namespace sfpga {

struct YamlNode::Document {
  Document() = default;
  Document(const Document &) = delete;
  Document &operator=(const Document &) = delete;
  ~Document() { yaml_document_delete(&tree); }

  std::string file;
  yaml_document_t tree{};
};

namespace {

class Parser {
 public:
  Parser(const std::string &file, const std::string &text) : file_(file), text_(text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char *>(text.data()),
                                 text.size());
  }
  Parser(const Parser &) = delete;
  Parser &operator=(const Parser &) = delete;
  ~Parser() { yaml_parser_delete(&parser_); }

  Status load(yaml_document_t &tree) {
    if (yaml_parser_load(&parser_, &tree) != 0) return {};
    const char *problem = parser_.problem != nullptr ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      const std::string_view before = std::string_view(text_).substr(0, parser_.problem_offset);
      return fail("{}:{}: {}; save the file as UTF-8", file_, std::ranges::count(before, '\n') + 1,
                  problem);
    }
    const std::size_t line = parser_.problem_mark.line;
    const std::string context =
        parser_.context == nullptr
            ? ""
            : fmt::format(" ({} from line {})", parser_.context, parser_.context_mark.line + 1);
    return fail("{}:{}: not valid YAML: {}{}{}", file_, line + 1, problem, context,
                unseen_cause(line));
  }

 private:
  // Looks for what an editor shows as a space. A no-break space upsets the parser only lines later.
  std::string unseen_cause(std::size_t problem_line) const {
    const Strings lines = split(text_, "\n");
    for (std::size_t line = 0; line <= problem_line && line < lines.size(); ++line) {
      if (lines[line].find("\u00a0") < lines[line].find('#')) {
        return fmt::format("; line {} has a no-break space, so retype its spaces", line + 1);
      }
    }
    const bool has_tab = problem_line < lines.size() && contains(lines[problem_line], '\t');
    return has_tab ? "; indent with spaces, not tabs" : "";
  }

  const std::string &file_;
  const std::string &text_;
  yaml_parser_t parser_{};
};

std::string scalar_text(const yaml_node_t &node) {
  return {reinterpret_cast<const char *>(node.data.scalar.value), node.data.scalar.length};
}

}  // namespace

Result<YamlNode> YamlNode::parse(const std::string &file, const std::string &text) {
  Parser parser(file, text);
  YamlNode root;
  root.document_ = std::make_shared<Document>();
  root.document_->file = file;
  TRY(parser.load(root.document_->tree));
  root.node_ = yaml_document_get_root_node(&root.document_->tree);
  if (root.node_ == nullptr) return root.mistake("the file is empty");
  root.line_ = root.node_->start_mark.line + 1;

  for (;;) {
    Document next;
    TRY(parser.load(next.tree));
    YamlNode extra = root;
    extra.node_ = yaml_document_get_root_node(&next.tree);
    if (extra.node_ == nullptr) return root;
    extra.line_ = next.tree.start_mark.line + 1;
    if (!extra.is_null())
      return extra.mistake("a second YAML document starts here; write only one");
  }
}

bool YamlNode::is_list() const { return node_->type == YAML_SEQUENCE_NODE; }

bool YamlNode::is_map() const { return node_->type == YAML_MAPPING_NODE; }

bool YamlNode::is_null() const {
  return node_->type == YAML_SCALAR_NODE && node_->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         contains(Strings{"", "~", "null"}, to_lower(scalar_text(*node_)));
}

Result<std::string> YamlNode::text() const {
  if (node_->type != YAML_SCALAR_NODE) return mistake("expected one value, not a list or a map");
  std::string value = scalar_text(*node_);
  if (is_null() || value.empty()) return mistake("the value is missing");
  if (std::ranges::any_of(value, [](unsigned char byte) { return byte < 0x20; })) {
    return mistake(quote(value) + " holds a control character");
  }
  return value;
}

Result<unsigned> YamlNode::number(unsigned least, unsigned most) const {
  const std::string written = TRY(text());
  const auto value = parse_unsigned(written);
  if (!value || *value < least || *value > most) {
    return mistake(
        fmt::format("expected a whole number from {} to {}, not {}", least, most, quote(written)));
  }
  return static_cast<unsigned>(*value);
}

Result<bool> YamlNode::boolean() const {
  const std::string written = TRY(text());
  if (contains(Strings{"true", "yes", "on"}, to_lower(written))) return true;
  if (contains(Strings{"false", "no", "off"}, to_lower(written))) return false;
  return mistake("expected true or false, not " + quote(written) +
                 did_you_mean(written, {"true", "false"}));
}

Result<bool> YamlNode::is_none() const {
  const std::string written = TRY(text());
  const std::string hint = contains(written, '/') ? "" : did_you_mean(written, {"none"});
  if (hint.empty()) return written == "none";
  return mistake(quote(written) + " is unknown" + hint);
}

Result<std::vector<YamlNode>> YamlNode::list() const {
  std::vector<YamlNode> items;
  if (is_null()) return items;
  if (!is_list()) return mistake("expected a list, with '- ' in front of each item");
  const auto &stack = node_->data.sequence.items;
  for (const yaml_node_item_t *item = stack.start; item != stack.top; ++item) {
    const std::size_t line = yaml_document_get_node(&document_->tree, *item)->start_mark.line + 1;
    items.push_back(child(*item, "", fmt::format("{}[{}]", path_, items.size()), line));
  }
  return items;
}

Result<std::vector<YamlNode>> YamlNode::one_or_list() const {
  return is_list() || is_null() ? list() : std::vector{*this};
}

Result<Strings> YamlNode::names() const {
  Strings found;
  for (const YamlNode &item : TRY(one_or_list())) {
    for (const std::string &name : split(TRY(item.text()))) found.push_back(trimmed(name));
  }
  std::erase(found, "");
  return found;
}

Result<std::string> YamlNode::absolute_path() const {
  std::string path = TRY(text());
  if (!path.starts_with('/')) return mistake(quote(path) + " is not an absolute path");
  if (contains(path, ',')) return mistake(quote(path) + " must not contain a comma");
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

Status YamlNode::check_version(unsigned version) const {
  const auto node = YamlMap(*this, TRY(entries())).find("version");
  if (!node || TRY(node->number(1, 1000)) == version) return {};
  return node->mistake(fmt::format("this release of slurm-fpga reads version {}", version));
}

Result<std::vector<YamlNode>> YamlNode::entries() const {
  unsigned merges_left = 100;  // An anchor can be merged into itself.
  return merged_entries(merges_left);
}

Result<std::vector<YamlNode>> YamlNode::merged_entries(unsigned &merges_left) const {
  std::vector<YamlNode> found;
  if (is_null()) return found;
  if (node_->type != YAML_MAPPING_NODE) return mistake("expected 'key: value' lines");

  std::vector<YamlNode> merge_sources;
  std::set<std::string> seen;
  const auto &stack = node_->data.mapping.pairs;
  for (const yaml_node_pair_t *pair = stack.start; pair != stack.top; ++pair) {
    const std::size_t line =
        yaml_document_get_node(&document_->tree, pair->key)->start_mark.line + 1;
    const std::string name = TRY(child(pair->key, "", path_, line).text());
    const YamlNode value =
        child(pair->value, name, path_.empty() ? name : path_ + "." + name, line);
    if (!seen.insert(name).second) return value.mistake("this key is given twice");
    if (name != "<<") {
      found.push_back(value);
    } else if (value.is_list()) {
      merge_sources = TRY(value.list());
    } else {
      merge_sources = {value};
    }
  }

  for (YamlNode &source : merge_sources) {
    if (merges_left-- == 0) return source.mistake("merges are nested without end");
    source.path_ = path_;
    for (YamlNode &entry : TRY(source.merged_entries(merges_left))) {
      if (seen.insert(entry.key_).second) found.push_back(std::move(entry));
    }
  }
  return found;
}

Result<YamlMap> YamlNode::map(const Strings &known_keys) const {
  std::vector<YamlNode> found = TRY(entries());
  const auto keys = std::make_shared<const Strings>(known_keys);
  for (YamlNode &entry : found) {
    entry.outer_keys_ = keys;
    if (contains(known_keys, entry.key_)) continue;
    const std::string nearest = nearest_name(entry.key_, known_keys);
    // A key that is only indented too far must not be renamed.
    const bool is_outer = outer_keys_ && contains(*outer_keys_, entry.key_);
    const std::string hint =
        !is_outer ? did_you_mean(nearest)
        : nearest.empty()
            ? " (it belongs further out)"
            : fmt::format(" (did you mean {}, or does it belong further out?)", quote(nearest));
    return entry.mistake(
        fmt::format("unknown key{}; the keys here are {}", hint, join(known_keys, ", ")));
  }
  return YamlMap(*this, std::move(found));
}

Failure YamlNode::mistake(std::string_view what) const {
  return fail("{}:{}: {}{}{}", document_->file, line_, path_, path_.empty() ? "" : ": ", what);
}

YamlNode YamlNode::child(int index, std::string key, std::string path, std::size_t line) const {
  YamlNode node;
  node.document_ = document_;
  node.node_ = yaml_document_get_node(&document_->tree, index);
  node.key_ = std::move(key);
  node.path_ = std::move(path);
  node.outer_keys_ = outer_keys_;
  node.line_ = line;
  return node;
}

std::optional<YamlNode> YamlMap::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &YamlNode::key);
  if (found == entries_.end()) return std::nullopt;
  return *found;
}

Result<YamlNode> YamlMap::require(std::string_view key) const {
  if (auto found = find(key)) return *found;
  return self_.mistake(fmt::format("the key '{}' is missing", key));
}

Status check_fields(const YamlNode &node, const std::string &text, const Strings &fields) {
  Fields blanks;
  for (const std::string &field : fields) blanks[field] = "";
  const std::string rest = fill_in(text, blanks);
  const std::size_t brace = rest.find('{');
  if (brace == std::string::npos) return {};
  const std::string typed = rest.substr(brace + 1, rest.find('}', brace) - brace - 1);
  return node.mistake(fmt::format("{} has a field other than {{{}}}{}", quote(text),
                                  join(fields, "}, {"), did_you_mean(typed, fields)));
}

Result<Fields> read_program_settings(const YamlMap &map) {
  Fields settings;
  if (const auto node = map.find("settings")) {
    for (const YamlNode &entry : TRY(node->entries())) settings[entry.key()] = TRY(entry.text());
  }
  return settings;
}

Result<Strings> read_program(const YamlNode &node, const Strings &fields) {
  Strings words;
  for (const YamlNode &word : TRY(node.one_or_list())) {
    if (word.is_map()) return word.mistake("put quotes around a word that has braces");
    words.push_back(words.empty() ? TRY(word.absolute_path()) : TRY(word.text()));
    if (!fields.empty()) TRY(check_fields(word, words.back(), fields));
  }
  if (words.empty()) return node.mistake("the value is missing");
  if (!node.is_list() && words[0].find(" -") != std::string::npos)
    return node.mistake("no shell reads this; write a list such as [/bin/program, --option]");
  return words;
}

}  // namespace sfpga
