# SPDX-License-Identifier: GPL-2.0-or-later
# Helpers for the tests that upgrade from the last release.

# make_old_sandbox DIR NEW-PREFIX OLD-PREFIX: DIR/sfpga-sandbox is today's, and so can later restart
# the daemons. But it starts the old programs, with a catalogue that they can read.
make_old_sandbox() {
  mkdir "$1"
  cp "$2"/share/slurm-fpga/sandbox/*.* "$1"
  sed -i 's/{path: \(.*\), reusable: true}/\1/' "$1/settings.sh"
  {
    sed '/^BIN_DIR=/,$d' "$2/bin/sfpga-sandbox"
    grep -E '^(S?BIN|PLUGIN)_DIR=' "$3/bin/sfpga-sandbox"
    echo "LIBRARY_DIR=$1"
    sed '1,/^LIBRARY_DIR=/d' "$2/bin/sfpga-sandbox"
  } | install /dev/stdin "$1/sfpga-sandbox"
}
