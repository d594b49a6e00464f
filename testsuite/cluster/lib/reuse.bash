# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of kept designs, in a sandbox of one node with one board. Only b0r0 is of the type
# home, so each such job meets what the last has left, under any placement.
# shellcheck disable=SC2016 # the jobs expand their own variables

setup() {
  cd "$WORK" || return
  user srun --gres=fpga:board:1 true
  await_all_clean
  : >"$SANDBOX/events.log"
  echo "$BATS_TEST_NAME" | tee own.rbf >copy.rbf
}

# visit USER DESIGN [OPTION...]: prints the design and the mark that it finds, and leaves its own.
visit() {
  "$1" srun --quiet --gres=fpga:home:1 ${2:+"--fpga-bitstream=$2"} "${@:3}" sh -c '
    : <>$SLURM_FPGA_DEVICES && cat "$0/design" 2>/dev/null
    tr -d "\0" <"$0/memory"; echo secret 1<>"$0/memory"' "$(hardware region0)"
}

# saw UNIT TEXT: all that the hardware did, once it is quiet.
saw() { await_all_clean && assert_equal "$(events node1 "$1" | xargs)" "$2"; }

use_model() { set_model "$@" && restart_all; }

# loads_of UNIT: what the hardware has loaded.
loads_of() { events node1 "$1" | sed -n 's/^load //p' | xargs; }
