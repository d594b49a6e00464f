#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The contract with a site's program, and the two examples over stand-ins for the vendors' tools.
# shellcheck disable=SC2016 # the scripts expand their own variables

# bats file_tags=area:back-ends

load lib/hardware
load lib/aws

# script NAME LINE...
script() { printf '%s\n' '#!/bin/bash' "cd $PWD" "${@:2}" >"$1" && chmod 755 "$1"; }

# A program that logs each request, and answers with the file OPERATION.reply if there is one.
with_program() {
  mknod "$HOST/dev/card" c 1 3
  echo '{"devices": ["'"$HOST"'/dev/card"]}' >probe.reply
  script program 'request=$(tee -a requests)' 'operation=$(jq -r .operation <<<"$request")' \
    'printf "%s\n" "$@" >arguments; env >environment' '[[ ! -e $operation.reply ]] || cat $operation.reply' \
    '[[ ! -e $operation.sh ]] || . ./$operation.sh'
  echo design >a.rbf
  write_config "backend: command, ${2-} command: {program: [$PWD/program, '\$(touch pwned) x'],
    operations: [${1-check, blank, reset, scrub}], settings: {port: 7}}" acl0
  start_agent
}

operations() { jq --raw-output 'select(.operation != "probe").operation' requests | xargs; }

@test "a program gets each operation as JSON, its arguments as written, and none of our environment" {
  with_program
  gbs_image '$(touch pwned)' >'a "b" $(touch pwned).gbs'
  cycle b0 ./a*.gbs
  assert_equal "$(operations)" 'blank reset scrub check load reset blank reset scrub'
  run -0 jq --compact-output --sort-keys 'select(.operation == "load") | .image.path |= split("/")[-1]' requests
  assert_output "$(jq --compact-output --sort-keys . <<END
{"version": 1, "operation": "load", "node": "n1", "model": "card", "address": "acl0", "unit": "b0",
 "region": null, "settings": {"port": "7"}, "image": {"path": "a__b____touch_pwned_.gbs", "format": "gbs",
 "design": "a__b____touch_pwned_.gbs", "platform": null, "uuid": "$(uuid_of '$(touch pwned)')",
 "sha256": "$(cat ./a*.gbs | sha256sum | cut -c -64)"}}
END
  )"
  assert_equal "$(<arguments)" '$(touch pwned) x'
  assert [ ! -e pwned ]
  run -1 grep -E '^(SLURM|LD_PRELOAD|SFPGA)' environment
}

@test "a program is asked only for what it offers, and without cleaning its model is withheld" {
  with_program ''
  run -0 sfpga config
  assert_line --partial "give it 'blank' and 'scrub', or else 'scrub: none'"
  cycle b0 a.rbf
  assert_equal "$(operations)" 'load load'
}

@test "regions, read-back, shell, sensors and faults come from its probe" {
  with_program 'blank, reset, scrub' 'regions: 2,'
  answer() {
    echo '{"shell": ["'"$INTERFACE"'"], "power_w": 9, "unknown": 1, "devices": null,
      "regions": [{"faults": ["too hot"]}, {"loaded": "'"$1"'", "devices": ["'"$HOST"'/dev/card"]}]}' >probe.reply
  }
  gbs_image fft >fft.gbs
  answer "$(uuid_of fft | tr -d - | tr a-f A-F)"
  run -0 cycle b0r1 fft.gbs
  assert_step health passed '9.0 W'
  assert_equal "$(jq 'select(.operation == "load").region' requests)" 1
  run -1 cycle b0r0 fft.gbs
  assert_step prepare failed "'too hot'"
  answer something
  run -1 cycle b0r1 fft.gbs
  assert_step load failed "reads back 'something'"
  gbs_image fft "$(uuid_of other)" >fft.gbs
  run -1 cycle b0r1 fft.gbs
  assert_step load failed "the board has '$INTERFACE'"
}

@test "every way for a program to fail is named" {
  with_program 'check, blank, reset, scrub' 'load_timeout: 3,'
  fails_with() {
    echo "$2" >"$1"
    run -1 cycle b0 a.rbf
    assert_output --partial "$3"
    rm "$1"
  }
  fails_with check.reply '{"error": "wrong\nboard"}' "says 'wrong\\x0aboard'"
  refute_regex "$(operations)" load
  fails_with load.sh 'echo first >&2; echo cable unplugged >&2; exit 4' "exited with 4: 'cable unplugged'"
  fails_with load.sh 'kill -SEGV $$' 'died of signal 11'
  fails_with load.sh 'sleep 1000 & echo $! >child; wait' 'did not finish within 3 s'
  assert [ "$(ps --no-headers --format stat --pid "$(<child)" | tr -d Z | cut -c 1)" = '' ]
  fails_with load.reply 'Done.' "answered load with 'Done.', which is not a JSON object"
  fails_with probe.reply '{"devices": "/dev/null"}' 'answered probe in the wrong form'
  fails_with probe.reply '{"devices": ["/etc/passwd"]}' "'/etc/passwd' is not a character device"
  fails_with probe.reply '{"regions": [{}]}' 'lists 1 region, and its model has 0'
}

@test "a program that others could change is not run" {
  with_program
  chmod g+w program
  run -1 cycle b0 a.rbf
  assert_output --partial 'must belong to root, and be writable by nobody else'
  assert_equal "$(operations)" ''
}

# The example itself may lie in a checkout that is not root's.
example() { install -m 755 "$HARDWARE_TESTS/../../etc/commands/$1" . && mkdir tools; }

@test "a format that the site declares reaches its program as it is, by its extension" {
  with_program '' 'scrub: none,'
  sed -i 's/operations: /formats: [rbf, jed, .vbin, .sof], &/' fpga.yaml
  start_agent
  echo fuses >a.JED
  echo archive | gzip >a.vbin
  printf 'SOF\0' >a.sof
  echo 'jq -r .image.format <<<"$request" >format; cp "$(jq -r .image.path <<<"$request")" got' >load.sh
  for file in a.JED a.vbin a.sof; do
    cycle b0 $file
    assert_equal "a.$(<format)" "${file,,}"
    cmp got $file
    assert_equal "$(field $file format)" "$(<format)"
  done
  bit_image a >bit.jed
  run -1 cycle b0 bit.jed
  assert_output --partial "it is of the format 'bit'"
  sed -i 's/ jed,/ xclbn,/' fpga.yaml
  run -1 sfpga config
  assert_output --regexp "'xclbn' is not one of .*did you mean 'xclbin'.*write a dot"
}

@test "the AWS example never runs two tools on one slot, and a probe does not wait for a load" {
  example aws-fpga
  aws_tools
  ask() {
    jq --null-input --arg operation "$1" "{\$operation, address: \"1\", image: {uuid: \"agfi-1\"},
      settings: {tools: \"$PWD/tools\", run_dir: \"$PWD/aws\"}}" | ./aws-fpga
  }
  assert_equal "$(ask probe | jq --compact-output '[.loaded, .shell]')" '["",["10162423"]]'
  touch slow
  ask load 3>&- &
  wait_for test -e busy.1
  assert_equal "$(ask probe | jq .loaded)" '""'
  rm slow
  wait $!
  assert_equal "$(ask probe | jq .loaded)" '"agfi-1"'
  refute grep overlap "$HOST/events"
  echo 'No AFI load-failed 7 invalid-afi-id 5' >slot.1
  assert_equal "$(ask probe | jq '.faults[0]')" '"its last load failed: invalid-afi-id"'
}

@test "the AWS example discovers slots, loads an image by its id and clears it" {
  example aws-fpga
  aws_tools
  write_config "backend: command, command: {program: $PWD/aws-fpga, formats: [agfi, xclbin],
    operations: [discover, check, blank, scrub], settings: {tools: $PWD/tools, run_dir: $PWD/aws}}" 1
  start_agent
  echo agfi-0123456789abcdef0 >fft.agfi
  run -0 cycle b0 fft.agfi
  assert_step 'read back' passed agfi-0123456789abcdef0
  load='load -S 1 -I agfi-0123456789abcdef0'
  assert_equal "$(hardware_saw)" "clear -S 1;$load;$load;clear -S 1"
  write_xclbin alveo
  run -1 cycle b0 alveo.xclbin
  assert_step load failed 'it names no agfi image'
  touch broken
  run -1 cycle b0 fft.agfi
  assert_step load failed invalid-afi-id
  run -0 sfpga discover
  assert_line '#   added    0: model card'
}

@test "the aocl example discovers boards, and programs one with a file for its board" {
  example aocl
  mknod "$HOST/dev/acl_pcie1" c 1 3
  echo "echo noise; PATH=$PWD/tools:\$PATH\$UNSET" >profile
  script tools/aocl '[[ $1 != diagnose ]] || { printf "Device Name:\nacl1\n\nPhysical Dev Name\naclbitt_pcie0\n"; exit; }' \
    "echo \"\$1 \$2 \${3##*/}\" >>$HOST/events" '[[ ! -e broken ]] || { echo "Program failed."; exit 1; }'
  printf p520 >board
  printf de10 >other
  for name in fft blank; do write_aocx $name.aocx .acl.board=board; done
  write_aocx other.aocx .acl.board=other
  write_config "backend: command, shell: p520, blank: $PWD/blank.aocx, scrub: none, command: {program: $PWD/aocl,
    formats: aocx, operations: discover, settings: {profile: $PWD/profile, acl1: $HOST/dev/acl_pcie1}}" acl1
  start_agent
  cycle b0 fft.aocx
  assert_regex "$(hardware_saw)" '^program acl1 blank.aocx;program acl1 fft.aocx;.*blank.aocx$'
  run -1 cycle b0 other.aocx
  assert_output --partial "built for the shell 'de10', and the board has 'p520'"
  touch broken
  run -1 cycle b0 fft.aocx
  assert_step load failed 'Program failed.'
  run -0 sfpga discover
  assert_line --partial 'nothing differs'
}
