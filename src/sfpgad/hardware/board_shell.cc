// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/board_shell.h"

#include "process/process.h"
#include "sfpgad/log.h"
#include "util/document.h"

namespace sfpga {
namespace {

constexpr unsigned shell_version = 1;

struct StoredShell {
  std::string shell;
  std::string switching_to;
  std::string boot;  // The card was known to have the shell in this boot.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredShell, shell, switching_to, boot)

std::vector<Model> models_of(const Model &model) {
  if (model.shell_choices.empty()) return {model};
  return transformed(model.shell_choices, std::bind_front(with_shell, model));
}

std::size_t index_of(const std::vector<ShellChoice> &choices, const std::string &name) {
  return static_cast<std::size_t>(std::ranges::find(choices, name, &ShellChoice::name) -
                                  choices.begin());
}

}  // namespace

BoardShell::BoardShell(const Model &model, Path file)
    : choices_(model.shell_choices), models_(models_of(model)), file_(std::move(file)) {
  if (!has_choices() || !path_exists(file_)) return;
  const auto stored =
      decode_document<StoredShell>(file_.native(), shell_version, read_file(file_).value_or(""));
  const bool is_known = stored && index_of(choices_, stored->shell) < choices_.size();
  if (is_known) present_ = index_of(choices_, stored->shell);
  is_unchecked_ = !is_known || stored->boot != current_boot();
  unfinished_ = is_known ? stored->switching_to : choices_.front().name;
}

std::string BoardShell::name() const { return has_choices() ? choice().name : ""; }

ShellChoice BoardShell::choice() const {
  const std::scoped_lock lock(mutex_);
  return choices_.at(target_.value_or(present_));
}

const Model &BoardShell::model() const {
  const std::scoped_lock lock(mutex_);
  return models_.at(target_.value_or(present_));
}

bool BoardShell::is_in_doubt() const {
  const std::scoped_lock lock(mutex_);
  return is_missing_ || !unfinished_.empty();
}

std::string BoardShell::unfinished_switch() const {
  const std::scoped_lock lock(mutex_);
  return unfinished_;
}

bool BoardShell::is_shown_by(const ShellFacts &found) const {
  const ShellChoice wanted = choice();
  const std::scoped_lock lock(mutex_);
  return found.names.empty() ? !is_unchecked_ : may_have_shell(wanted, found);
}

bool BoardShell::follow(const ShellFacts &found) {
  const std::scoped_lock lock(mutex_);
  if (!has_choices() || !unfinished_.empty()) return false;
  const auto shown = std::ranges::find_if(
      choices_, [&found](const ShellChoice &shell) { return may_have_shell(shell, found); });
  is_missing_ = shown == choices_.end() || (found.names.empty() && is_unchecked_);
  if (is_missing_ || may_have_shell(choices_[present_], found)) return false;
  present_ = index_of(choices_, shown->name);
  log_if_failed(save());
  return true;
}

Status BoardShell::begin_switch(const std::string &shell) {
  const std::scoped_lock lock(mutex_);
  if (index_of(choices_, shell) == choices_.size())
    return fail("the fpga.yaml that sfpgad has read gives it no shell {}", quote(shell));
  const std::string before = std::exchange(unfinished_, shell);
  Status saved = save();
  if (saved) target_ = index_of(choices_, shell);
  if (!saved) unfinished_ = before;
  return saved;
}

void BoardShell::allow_repeat() {
  const std::scoped_lock lock(mutex_);
  may_repeat_ = true;
}

bool BoardShell::may_repeat() const {
  const std::scoped_lock lock(mutex_);
  return may_repeat_;
}

void BoardShell::end_cleaning(bool has_worked) {
  const std::scoped_lock lock(mutex_);
  may_repeat_ = false;
  const std::optional<std::size_t> target = std::exchange(target_, std::nullopt);
  if (!has_worked) return;
  present_ = target.value_or(present_);
  is_missing_ = false;
  const bool was_unchecked = std::exchange(is_unchecked_, false) && has_choices();
  if (!std::exchange(unfinished_, "").empty() || was_unchecked) log_if_failed(save());
}

Status BoardShell::save() const {
  TRY(make_directories(file_.parent_path(), 0700));
  return replace_file(
      file_,
      encode_document(shell_version, StoredShell{choices_[present_].name, unfinished_,
                                                 is_unchecked_ ? "" : current_boot().value_or("")}),
      0600, Durability::on_disk);
}

}  // namespace sfpga
