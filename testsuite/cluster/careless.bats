#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whatever a user names, sets or sends, they get only what was allocated.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:security

load lib/cluster

setup_file() {
  start_sandbox --nodes 1 --accounting
  cp "$SFPGA_TEST_PLUGINS/../careless" "$WORK"
  # A client with this in place of our SPANK plugin checks nothing, and sends what it is given.
  mkdir "$WORK/bare"
  cp "$SLURM_CONF" "$WORK/bare"
  echo "required $SFPGA_TEST_PLUGINS/spank_forge.so" >"$WORK/bare/plugstack.conf"
  (umask 077 && echo 'confidential: [contents' | tee "$WORK/closed.rbf" >"$WORK/closed.yaml")
}

setup() {
  cd "$WORK" || return
  blank_boards node1 2
}

digest() { sha256sum <"$1" | cut -c 1-64; }
socket() { echo "$SANDBOX/run/node1/socket"; }

# forge DESIGN ARGUMENT...: an srun with this JSON for its design, past the client's checks.
forge() {
  user env "SLURM_CONF=$WORK/bare/slurm.conf" "SLURM_SPANK_SFPGA_DESIGNS={\"version\":1,\"data\":[$1]}" \
    srun --quiet --gres=fpga:board:1 "${@:2}"
}

# assert_refusal TEXT: in the output, with nothing run and nothing told of the file anywhere.
assert_refusal() {
  assert_output --partial "$1"
  refute_output --regexp 'confidential|the task ran'
  run -1 grep -rs confidential "$SANDBOX"/{log,state/node1} - <<<"$(scontrol show job)"
}

# forgery_fails TEXT PATH HASH [MORE-JSON]
forgery_fails() {
  run ! forge "{\"path\":\"$2\",\"sha256\":\"$3\"${4-}}" echo the task ran
  assert_refusal "$1"
}

@test "a file that the user cannot read is refused unseen: directly, by a link, in a bundle, or as one" {
  ln -s closed.rbf link.rbf
  mkdir bundle && printf '%s\n' 'version: 1' 'images: [{file: ../link.rbf}]' >bundle/bundle.yaml
  obedient=$(start_obedient --gres=fpga:board:1)
  for design in closed.rbf link.rbf bundle/ closed.yaml; do
    refused 'Permission denied' --gres=fpga:board:1 "--fpga-bitstream=$design"
    assert_refusal 'Permission denied'
    run -1 in_job "$obedient" "sfpga load $design"
    assert_refusal 'Permission denied'
    run ! user srun --gres=fpga:board:1 "--fpga-bitstream=$design" --fpga-bind=start echo the task ran
    assert_refusal 'Permission denied'
  done
}

@test "a client that skips its own checks gains nothing, even with the right hash" {
  echo open >open.rbf
  run -0 forge "{\"path\":\"$WORK/open.rbf\",\"sha256\":\"$(digest open.rbf)\"}" sh -c 'cat $SLURM_FPGA_BITSTREAM'
  assert_output open

  for path in "$WORK/closed.rbf" "/proc/$(<"$SANDBOX/run/sfpgad-node1.pid")/root$WORK/closed.rbf"; do
    forgery_fails 'Permission denied' "$path" "$(digest closed.rbf)"
  done
  forgery_fails 'not a regular file' "$SANDBOX/dev/node1/b1mgmt" "$(digest open.rbf)"
  run ! forge '{"catalog_name":"../../closed.rbf"}' true
  assert_refusal 'the list of designs is damaged'
}

@test "another user's stored file is neither loaded nor read by its hash, its copy or its snapshot" {
  other_user sh -c 'umask 077; echo "their own" >theirs.rbf'
  theirs=$(other_user sbatch --parsable --gres=fpga:board:1 --fpga-bitstream=theirs.rbf hold)
  await_holder "$theirs"
  copy=$(seen "$theirs" BITSTREAM) hash=$(digest theirs.rbf)
  echo decoy >decoy.rbf
  forgery_fails 'has changed since' "$WORK/decoy.rbf" "$hash"
  forgery_fails 'Permission denied' "$copy" "$hash"
  assert [ -e "$SANDBOX/snapshots/bin/sandbox/$hash/file" ]
  forgery_fails 'Permission denied' /none "$hash" ",\"snapshots\":\"$SANDBOX/snapshots/bin/sandbox\""
  refused 'neither a catalogue design nor a file' --gres=fpga:board:1 "--fpga-bitstream=$hash"
  run ! user srun --gres=fpga:board:1 cat "$copy"
  assert_equal "$(grep -c 'load theirs' "$SANDBOX/events.log")" 1
}

@test "a file that is rewritten while its load waits is loaded as it was hashed" {
  user sh -c 'echo checked >moving.rbf'
  sandbox fault node1 b0 hang
  job=$(submit --gres=fpga:board:1 --fpga-bitstream=moving.rbf --fpga-bind=start --wrap 'cat $SLURM_FPGA_BITSTREAM')
  wait_for grep -q moving "$(hardware board/design)"
  # A file system that stalls on close could otherwise hold up every worker.
  assert_equal "$(find "/proc/$(<"$SANDBOX/run/sfpgad-node1.pid")/task" -lname "$WORK/moving.rbf")" ''
  hash=$(digest moving.rbf)
  user sh -c 'echo swapped 1<>moving.rbf'
  sandbox fault node1 b0 none
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" checked
  assert_regex "$(scontrol show job "$job")" "$hash"
}

# bats test_tags=confinement
@test "forged variables change nothing" {
  start_holder --gres=fpga:tenant:1
  forged=(SLURM_FPGA_UNITS=b0r0 "SLURM_FPGA_DEVICES=$SANDBOX/dev/node1/b0r0" SLURM_FPGA_CHANNEL=7
    SLURM_FPGA_BITSTREAM=/etc/shadow SLURM_SPANK_SFPGA_AWAITED_TYPE=board SLURM_SPANK_SFPGA_ASKED_TYPES=tenant=board
    SLURM_SPANK_SFPGA_OWN_EXCLUDES=node1 _SLURM_SPANK_OPTION_fpga_fpga_bitstream=design5
    SLURM_SPANK__SLURM_SPANK_OPTION_fpga_fpga_bitstream=design5)
  for conf in "$SLURM_CONF" "$WORK/bare/slurm.conf"; do
    run -0 user env "SLURM_CONF=$conf" "${forged[@]}" srun --gres=fpga:tenant:1 ./probe
    for line in opened=b0r1 UNITS=b0r1 "DEVICES=$SANDBOX/dev/node1/b0r1"; do assert_line "$line"; done
    refute_line CHANNEL=7
    refute_line --partial BITSTREAM
  done
  run -0 user srun --quiet --gres=fpga:tenant:2 env SLURM_FPGA_UNITS=b0r2 sfpga load design6
  assert_output $'node1 b0r1 holds design6\nnode1 b0r2 holds design6'
  run ! grep design5 "$SANDBOX/events.log"
}

@test "a job without FPGAs that is submitted from an FPGA job inherits nothing" {
  run -0 batch --gres=fpga:tenant:1 --fpga-bitstream=design1 --wrap 'sbatch --parsable --wrap ./probe'
  await_state "$output" COMPLETED
  run -0 cat "slurm-$output.out"
  assert_line opened=
  refute_line --regexp '^[A-Z]+='
}

@test "odd names stay text in the logs, AdminComment, sacct and JSON" {
  name=$'a "b" \'c\' $(touch made) `touch made` | %s\nforged line.rbf'
  echo design >"$name"
  job=$(submit --job-name "$name" --gres=fpga:board:1 "--fpga-bitstream=./${name/\%/%%}" --wrap 'cat $SLURM_FPGA_BITSTREAM')
  await_state "$job" COMPLETED
  assert_equal "$(<"slurm-$job.out")" design

  # With a comma, which the option cannot have, and in an error.
  run ! forge "$(jq --null-input --compact-output --arg path "/x,$name" --arg hash "$(digest "$name")" \
    '{path: $path, sha256: $hash}')" --job-name odd true
  failed=$(squeue --noheader --states all --name odd --format %A)
  for id in "$job" "$failed"; do
    wait_for prints '{*' sacct --noheader --parsable2 --allocations --jobs "$id" --format AdminComment
    run -0 sacct --noheader --parsable2 --allocations --jobs "$id" --format AdminComment,JobID
    assert_equal "$(cut -d '|' -f 2 <<<"$output")" "$id"
    assert_regex "$(cut -d '|' -f 1 <<<"$output" | jq --raw-output '.fpga.designs[0].name')" '^[A-Za-z0-9._-]+$'
  done
  assert_regex "$(sfpga status --json "$failed" | jq --raw-output .error)" 'touch made.*x0aforged line'
  run ! grep -r '^forged line' "$SANDBOX"/{log,events.log}
  assert [ ! -e made ]
}

# ask JOB REQUEST: from inside the job, past the sfpga command.
ask() { in_job "$1" "./careless send $(socket) <<<'{\"version\":1,\"data\":$2}'"; }

# bats test_tags=confinement
@test "sfpgad goes by who calls, and not by the job, user or units that a request names" {
  victim=$(start_holder --gres=fpga:tenant:1 --fpga-bitstream=design7)
  job=$(start_obedient --gres=fpga:tenant:1)
  claim="\"job\":{\"id\":$victim},\"uid\":0"
  for action in release claim prepare exercise review inventory health; do
    run -0 ask "$job" "{\"action\":\"$action\",$claim,\"units\":[\"b0r0\"]}"
    assert_output --partial "only root may ask for '$action'"
  done
  run -0 ask "$job" "{\"action\":\"reset\",$claim,\"units\":[\"b0r0\"]}"
  assert_output --partial "b0r0 is not a unit of job $job"
  run -0 ask "$job" "{\"action\":\"describe\",$claim}"
  assert_equal "$(jq --raw-output '.data.units[].name' <<<"$output")" b0r1
  run -0 other_user ./careless send "$(socket)" <<<'{"version":1,"data":{"action":"describe"}}'
  assert_output --partial 'in no job that has FPGAs'
  assert_equal "$(events node1 b0r0 | tail -n 1)" 'load design7'
}

@test "a silent or garbled client gets an answer, and holds up nobody" {
  job=$(start_obedient --gres=fpga:tenant:1)
  in_job "$job" 'head --bytes 5000 /dev/urandom >random; printf "%0100000d" 0 | tr 0 "[" >nested; printf x >short'
  for input in random nested short; do
    run -0 in_job "$job" "./careless send $(socket) <$input"
    assert_output --partial 'the request is damaged'
  done
  run -0 ask "$job" '{"action":"reset","units":["b0r0","b0r0"]}'
  assert_output --partial 'b0r0 is named twice'

  in_job "$job" "./careless silent $(socket) 300 >silent &"
  wait_for grep -q connected silent
  run -0 other_user srun --quiet --gres=fpga:tenant:1 --fpga-bitstream=design8 sfpga load design9
  assert_output 'node1 b0r1 holds design9'
}
