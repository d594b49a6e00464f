# SPDX-License-Identifier: GPL-2.0-or-later
# A sandbox whose one node has the guest's cards.

# start_site DESIGNS: for setup_file, with a folder of files for the jobs. Its input has the models
# and nodes of fpga.yaml.
start_site() {
  local site
  site=$(cat)
  start_sandbox --nodes 1 --boards 1 --regions 0 --ports 0
  cp "$SFPGA_TEST_PLUGINS"/../use_{port,alveo} "$1"/* "$WORK"
  sed -i '/^fabric:/,/trunk:/d' "$SANDBOX/etc/fpga.yaml"
  set_site 'user_designs_on_regions: true'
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
