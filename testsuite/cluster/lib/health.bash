# SPDX-License-Identifier: GPL-2.0-or-later
# For a sandbox of one node that has two boards of two regions.

units_given() { user srun --quiet "--gres=fpga:$1" "${@:2}" printenv SLURM_FPGA_UNITS; }

states() { sfpga list --json | jq --raw-output '[.units[].state] | join(" ")'; }

# assert_only_b0_is_out REASON
assert_only_b0_is_out() {
  await_unit node1 b0 unhealthy
  assert_equal "$(states)" 'unhealthy unhealthy unhealthy free free free'
  run -0 other_user sfpga list
  assert_line --regexp "^node1 +b0 .* unhealthy .* 20[0-9-]+T[0-9:]+ +.*$1"
  assert_equal "$(units_given board:1 --fpga-bitstream=design2) $(units_given tenant:2)" 'b1 b1r0,b1r1'
  user srun --ntasks 16 true
  assert_equal "$(sinfo --noheader --format %E)" none
}
