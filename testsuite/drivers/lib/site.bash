# SPDX-License-Identifier: GPL-2.0-or-later
# A sandbox whose one node has the guest's cards.

# start_site DESIGNS: for setup_file, with a folder of files for the jobs. Its input has the models
# and nodes of fpga.yaml.
start_site() {
  local site
  site=$(cat)
  start_sandbox --nodes 1 --boards 1 --regions 0 --ports 0 --set SwitchParameters=fpga_first_channel=1
  cp "$SFPGA_TEST_PLUGINS"/../use_{port,alveo} "$1"/* "$WORK"
  sed -i 's/sleep 0.1/sleep 0.5/' "$WORK/obey"
  sed -i '/^metrics_interval:/d; /^default_type:/d; /^fabric:/,/trunk:/d' "$SANDBOX/etc/fpga.yaml"
  write_site <<<"$site"
  keep_settings
}

setup() {
  cd "$WORK" || return
  forget_logs
}

teardown() {
  [[ -n ${BATS_TEST_COMPLETED-} ]] || show_cluster
  leave_cards
  cancel_all
  await_all_clean
}
