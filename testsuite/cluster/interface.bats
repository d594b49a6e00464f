#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What people and scripts rely on: help, progress on a terminal, and the keys of --json.

# bats file_tags=area:reporting

load lib/cluster

setup_file() { start_sandbox --nodes 1 --boards 1 --regions 2 --pool-board 2 --accounting; }

CHECKOUT=$BATS_TEST_DIRNAME/../..

@test "sbatch, salloc and srun explain our options, and the manual page has each" {
  for program in sbatch salloc srun; do
    run -0 "$program" --help
    assert_output --regexp '--fpga-bitstream=DESIGN\[,DESIGN...\][[:space:]]+load a file'
    mapfile -t options < <(grep -oP '^ +\K--fpga[a-z-]*(?=[= ]|$)' <<<"$output" | sort -u)
    assert_equal "${#options[@]}" 8
  done
  page=$(sed 's/\\-/-/g' "$CHECKOUT/man/slurm-fpga.7.in")
  for option in "${options[@]}"; do assert_regex "$page" "${option}[^a-z-]"; done
}

@test "a long operation shows progress on a terminal, wipes it, and shows none elsewhere" {
  job=$(start_obedient --gres=fpga:tenant:1)
  sandbox fault node1 b0r0 hang
  give_order "$job" "TERM=xterm script --quiet --flush --return --command 'sfpga load design1' screen </dev/null >/dev/null"
  wait_for grep -qE '[0-9] s  loading design1' screen
  sandbox fault node1 b0r0 none
  await_order "$job"
  assert_regex "$(cat -v screen)" 'loading design1\^M\^\[\[Knode1 b0r0 holds design1\^M'

  sandbox fault node1 b0r0 hang
  give_order "$job" "TERM=xterm sfpga load design2"
  wait_for grep -qx design2 "$(hardware region0/design)"
  # A line that this one shows would have come by the time that the other's has.
  TERM=xterm user script --quiet --flush --command "srun --quiet --overlap --jobid $job --pty sfpga reset" later </dev/null >/dev/null 3>&- &
  wait_for grep -q resetting later
  sandbox fault node1 b0r0 none
  wait $!
  run -0 await_order "$job"
  assert_output 'node1 b0r0 holds design2'
}

@test "srun says on a terminal that it waits for a load, unless it is to be quiet" {
  run -0 on_terminal 'srun --gres=fpga:tenant:2 --fpga-bitstream=design1,design2 true'
  assert_line --partial 'fpga: the tasks start once design1, design2 are loaded'
  for command in 'srun --quiet --gres=fpga:tenant:1 --fpga-bitstream=design1 true' 'srun --gres=fpga:tenant:1 true' \
    'srun --gres=fpga:tenant:1 --fpga-bitstream=design1 true 2>&1 | cat'; do
    run -0 on_terminal "$command"
    refute_output --partial loaded
  done
}

# keys_of NAME: each path of the JSON on standard input, without the names that a site chooses.
keys_of() {
  jq --raw-output --arg name "$1" '
    paths | map(strings) | select(.[:-1] - ["properties", "labels", "variables", "sensors", "loaded", "functions"] == .[:-1]) | "\($name) \(join("."))"'
}

all_keys() {
  local job waiter command
  echo mine >mine.rbf
  append fpga.yaml 'actions: {poke: {program: /bin/true}}'
  sfpga catalog add --json mine mine.rbf | keys_of catalog
  sfpga catalog add gone mine.rbf >/dev/null
  for command in 'remove gone' 'delegate lab daemon' 'revoke lab'; do
    # shellcheck disable=SC2086 # several words
    sfpga catalog $command --json | keys_of catalog
  done
  sfpga discover --json --node node1 | keys_of discover
  job=$(start_obedient --gres=fpga:tenant:1 --fpga-bitstream=mine.rbf --fpga-remote=lab --fpga-remote-bitstream=design1)
  waiter=$(submit --hold --gres=fpga:board:1 --wrap true)
  for command in list config check catalog metrics action top; do sfpga "$command" --json | keys_of "$command"; done
  sfpga check --offline --json | keys_of check
  user sfpga snapshots --json | keys_of snapshots
  sfpga inspect --json mine.rbf | keys_of inspect
  echo '{version: 1, images: [{file: mine.rbf, region: 0}, {file: mine.rbf, region: 1}]}' >bundle.yaml
  sfpga inspect --json bundle.yaml | keys_of inspect
  for command in status links env reset; do in_job "$job" "sfpga $command --json" | keys_of "$command"; done
  in_job "$job" 'sfpga load --json design1' | keys_of load
  scancel "$waiter"
  finish "$job"
  user srun --gres=fpga:board:1 sfpga action --json poke | keys_of action
  user srun --gres=fpga:board:1 sfpga links set --json none | keys_of links
  wait_for prints '*design*' sfpga report --json
  wait_for prints '*daemon*' sfpga report
  sfpga report --json | keys_of report
  sfpga report --json --by node,unit,model | keys_of report
  sfpga history --json node1 b0 | keys_of history
  sfpga drain --json node1 b0 --reason test | keys_of drain
  sfpga check --json --node node1 --hardware b0 | keys_of check
  sfpga resume --json node1 b0 | keys_of resume
  sfpga resume --json node1 --slots | keys_of resume
  sandbox fault node1 b0 overheat
  { sfpga health --json node1 || true; } | keys_of health
}

@test "--json keeps every key that a release has printed, and each is documented" {
  # Some keys are printed only for a user's own design, or once a node has sent its readings.
  use_site 'user_designs_on_regions: true' 'metrics_interval: 1'
  all_keys >keys
  sort -u keys >keys.sorted
  # A new key belongs in this file, and none may ever leave it.
  diff <(sort "$BATS_TEST_DIRNAME/data/json-keys") keys.sorted
  while read -r command path; do
    [[ $path == version ]] || sed -nE "/^\.SH JSON/,/^\.SH P/{/^\.BR? (.* )?$command\b/,/^\.(TP|SH)/p}" "$CHECKOUT/man/sfpga.1.in" | grep -qwF "${path##*.}" ||
      undocumented+=("$command:$path")
  done <keys.sorted
  assert_equal "${undocumented[*]}" ''
}
