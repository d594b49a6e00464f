#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The manual's class: thirty students on ten emulated boards on cables.
# shellcheck disable=SC2016 # the jobs expand their own variables

# bats file_tags=area:back-ends

load lib/cluster

setup_file() {
  local boards=()
  for _ in {1..10}; do boards+=(--jtag-board xc7a35t); done
  start_sandbox --nodes 1 "${boards[@]}"
  set_site 'partitions: {fpga: {default_gres: "fpga:board:1"}}'
  keep_settings
}

@test "thirty students each find their own design on their board, and never another's" {
  for student in {10..39}; do
    sed "s/design1/stud_$student/" ../catalog/design1/xc7a35t.bit >"blink$student.bit"
    as "$(getent passwd | awk -F: '$3 > 0 && $3 < 100 { print $1 }' | sed -n "$((student % 10 + 1))p")" \
      sbatch --output "class$student.out" "--fpga-bitstream=blink$student.bit" \
      --wrap ': <>$SLURM_FPGA_CONSOLE && grep " $SLURM_FPGA_UNITS " ../events.log | tail -n 2 | cut -d " " -f 4-'
  done
  wait_for prints '' squeue --noheader
  for student in {10..39}; do assert_equal "$(xargs <"class$student.out")" "blank load stud_$student"; done
}
