#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The examples of the user's guide, taken from the page itself and run in order on the sandbox that
# it starts. An example is a line of a `console` block that begins with "$ ", and the lines after it
# are its output. `cat` of a .sh or .yaml file shows a file that the reader writes.

# bats file_tags=area:submitting
load lib/cluster

GUIDE=$BATS_TEST_DIRNAME/../../doc/user-guide.md

setup_file() {
  local options
  read -ra options < <(sed -n 's|^scripts/sandbox up /tmp/lab --defaults ||p' "$GUIDE")
  start_sandbox "${options[@]}"
}

# console_lines PAGE: with each command on one line.
console_lines() {
  # shellcheck disable=SC2016 # the backquotes are Markdown's
  sed -n '/^```console$/,/^```$/{/^```/!p}' "$1" | sed -z 's/\\\n *//g'
}

# A load takes another time in each run, and the widths of columns follow from that.
comparable() { sed -E 's/[0-9]+ ms/N ms/; s/ +/ /g'; }

# What a command prints, with the page's names for the sandbox and its user.
shown_by() {
  user bash -c "$1" </dev/null 2>&1 | sed "s|$SANDBOX|/tmp/lab|g; s/\bdaemon\b/nobody/g" | comparable
  return "${PIPESTATUS[0]}"
}

shows() { [[ $(shown_by "$1") == "$2" ]]; }

# run_example COMMAND OUTPUT
run_example() {
  local expected
  expected=$(comparable <<<"${2%$'\n'}")
  echo "\$ $1"
  case $1 in
    cat\ *.sh | cat\ *.yaml) printf %s "$2" | user tee "${1#cat }" >/dev/null ;;
    # These only look, and show what the page has once the jobs before them have got that far.
    cat\ * | sacct\ * | sfpga\ *) wait_for shows "$1" "$expected" 2>/dev/null || true ;;
  esac
  run -0 shown_by "$1"
  assert_output "$expected"
  # A reader types slowly enough for the last job to be gone, and the next one's units depend on that.
  wait_for prints '' squeue --noheader --states COMPLETING
  [[ -n $(squeue --noheader) ]] || await_all_clean
}

@test "each example of the user's guide prints what the page shows" {
  local line command='' shown='' count=0
  mapfile -t page < <(console_lines "$GUIDE")
  for line in "${page[@]}" '$ '; do
    if [[ $line == '$ '* ]]; then
      [[ -z $command ]] || run_example "$command" "$shown"
      command=${line#'$ '} shown='' count=$((count + 1))
    else
      shown+=$line$'\n'
    fi
  done
  assert [ "$count" -gt 15 ]
}

@test "the README shows only lines of those examples" {
  run -0 console_lines "$BATS_TEST_DIRNAME/../../README.md"
  assert_line '$ sbatch job.sh'
  run -1 grep -vxFf <(console_lines "$GUIDE") <<<"$output"
}
