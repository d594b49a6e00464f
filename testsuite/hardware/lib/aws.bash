# SPDX-License-Identifier: GPL-2.0-or-later
# Stand-ins for Amazon's tools in ./tools, for two F2 slots. They print what Amazon's manual shows.
# shellcheck disable=SC2016 # the scripts expand their own variables

aws_tool() {
  printf '%s\n' '#!/bin/bash' "cd $PWD; HOST=$HOST" "${@:2}" >"tools/$1" && chmod 755 "tools/$1"
}

# As the real ones do, a load and a clearing make the slot's PCI function anew.
aws_tools() {
  local slot alone='mkdir busy.$2 || echo overlap >>$HOST/events; trap "rmdir busy.$2" EXIT'
  local rescan='for bar in $HOST/sys/bus/pci/devices/0000:3$2:00.0/resource{0,4}; do
    (umask 077 && echo "slot $2" >$bar.new) && mv $bar.new $bar; done'
  mkdir -p tools "$HOST"/sys/bus/pci/devices/0000:3{0,1}:00.0
  aws_tool fpga-describe-local-image-slots 'printf "AFIDEVICE    %s       0x1d0f      0x9048      0000:3%s:00.0\n" 0 0 1 1'
  aws_tool fpga-describe-local-image "$alone" 'echo "AFI          $2       $(<slot.$2)       0x10162423"' \
    'echo "AFIDEVICE    $2       0x1d0f      0x9048      0000:3$2:00.0"'
  aws_tool fpga-load-local-image "$alone" 'echo load "$@" >>$HOST/events' 'while [[ -e slow ]]; do sleep 0.1; done' \
    '[[ ! -e broken ]] || { echo "Error: (5) invalid-afi-id"; exit 1; }' 'echo "$4 loaded 0 ok 0" >slot.$2' "$rescan"
  aws_tool fpga-clear-local-image "$alone" 'echo clear "$@" >>$HOST/events' 'echo "No AFI cleared 1 ok 0" >slot.$2' "$rescan"
  for slot in 0 1; do tools/fpga-clear-local-image -S $slot; done
  : >"$HOST/events"
}
