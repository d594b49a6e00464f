#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whole jobs through Linux's USB stack, its ftdi_sio and the real openFPGALoader, as the modelled
# cables and boards saw them. Each kind of cable is there twice.
# shellcheck disable=SC2016 # the jobs expand their own variables

load ../../cluster/lib/cluster
load ../lib/cards
load ../lib/site

setup_file() {
  local sandbox=$BATS_TEST_DIRNAME/../../../tools/sandbox
  load_modules vhci-hcd ftdi_sio
  PYTHONPATH=$sandbox /usr/bin/python3 -BS "$BATS_TEST_DIRNAME/../cards/usb.py" "$BENCHES" \
    arty0:digilent:210319A0:xc7a35t arty1:digilent:210319A1:xc7a35t nano0:blaster:00000000:ep4ce22 \
    nano1:blaster:00000000:ep4ce22 ulx0:ulx3s:K0:lfe5u-45f ulx1:ulx3s:K0:lfe5u-45f &>/run/usb.log 3>&- &
  export CABLES=$!
  mkdir /run/{bundles,designs}
  /usr/bin/python3 -BS "$sandbox/jtag_board.py" designs /run/bundles xc7a35t ep4ce22 lfe5u-45f
  for design in 1 2; do
    for file in /run/bundles/design"$design"/*.{bit,rbf}; do cp "$file" "/run/designs/$design-${file##*/}"; done
  done
  wait_for prints 6 sh -c 'ls -d /sys/bus/usb/devices/1-?/1-?:1.0 /dev/ttyUSB5 >/dev/null && ls -d /sys/bus/usb/devices/1-? | wc -l'
  sfpga discover --node node1 --config /run/none.yaml >/run/discovered.yaml
  sed -n '/^models:/,$ { s/^  .\(xc7a35t\|ep4ce22\|lfe5u-45f\).:$/&\n    gres_type: \1/; p }' /run/discovered.yaml >/run/site
  start_site /run/designs </run/site
}

teardown_file() {
  # shellcheck disable=SC2153 # start_site sets it
  sfpga-sandbox down "$SANDBOX"
  kill "$CABLES"
}

ASK_CONSOLE='exec 7<>$SLURM_FPGA_CONSOLE && stty -echo <&7 && echo ? >&7 && head -n 1 <&7'

@test "discover finds each cable and its part, and names those that share a serial by their port" {
  run -0 grep -oP "model: .\K.*(?=.})" /run/discovered.yaml
  assert_equal "$(tr -d "'," <<<"$output")" "$(printf '%s address: %s\n' xc7a35t usb:210319A0 xc7a35t usb:210319A1 \
    ep4ce22 usb-port:1-3 ep4ce22 usb-port:1-4 lfe5u-45f usb-port:1-5 lfe5u-45f usb-port:1-6)"
}

@test "two jobs on equal cables each load their own board, have its console, and leave it erased" {
  for case in arty:xc7a35t:bit nano:ep4ce22:rbf ulx:lfe5u-45f:bit; do
    IFS=: read -r board part extension <<<"$case"
    jobs=()
    for n in 1 2; do jobs+=("$(submit "--gres=fpga:$part:1" "--fpga-bitstream=$n-$part.$extension" obey)"); done
    for n in 0 1; do
      [[ $board == nano ]] || assert_equal "$(in_job "${jobs[n]}" "$ASK_CONSOLE")" "$board$n"
      in_job "${jobs[n]}" true
      assert_regex "$(card_log "$board$n")" "^(blank;)+load design$((n + 1))\$"
    done
    cancel_all
    await_all_clean
    assert_regex "$(card_log "${board}0") $(card_log "${board}1")" '^[^ ]*load design1;blank .*load design2;blank$'
  done
}

@test "a job's own openFPGALoader finds its board without being told which, and no other" {
  for case in arty:xc7a35t:bit:digilent nano:ep4ce22:rbf:usb-blaster; do
    IFS=: read -r board part extension cable <<<"$case"
    first=$(start_obedient "--gres=fpga:$part:1")
    cp --archive "$(in_job "$first" 'echo $SLURM_FPGA_CABLE')" others && chmod 666 others
    forget_logs
    run -0 user srun --quiet "--gres=fpga:$part:1" sh -c "
      openFPGALoader --quiet --cable $cable 1-$part.$extension &&
      openFPGALoader --quiet \$SLURM_FPGA_LOADER_OPTIONS 2-$part.$extension && ! cat others"
    assert_line 'cat: others: Operation not permitted'
    assert_regex "$(card_log "${board}1")" 'load design1;blank;load design2'
    assert_equal "$(card_log "${board}0")" ''
    rm others
    cancel_all
    await_all_clean
  done
}

@test "a board that is unplugged leaves service, and comes back as the same unit under new numbers" {
  before=$(user srun --quiet --gres=fpga:xc7a35t:1 printenv SLURM_FPGA_CABLE)
  await_all_clean
  misbehave arty0 unplugged
  await_unit node1 b0 unhealthy
  behave arty0 unplugged
  await_unit node1 b0 free
  run -0 user srun --quiet --gres=fpga:xc7a35t:1 --fpga-bitstream=1-xc7a35t.bit \
    sh -c "printenv SLURM_FPGA_UNITS SLURM_FPGA_CABLE; $ASK_CONSOLE"
  assert_equal "${lines[0]} ${lines[2]}" 'b0 arty0'
  assert_not_equal "${lines[1]}" "$before"
  assert_regex "$(card_log arty0)" 'load design1'
}
