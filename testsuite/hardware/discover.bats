#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpga discover, on made-up and on recorded sysfs trees.

# bats file_tags=area:back-ends

load lib/hardware

discover() { sfpga discover --sysfs "${TREE:-$HOST}/sys" "$@"; }
boards() { discover --json 2>/dev/null | jq --compact-output ".boards[] | $1"; }
changes() { discover --json 2>/dev/null | jq --raw-output '.changes[] | "\(.change) \(.unit) \(.address): \(.detail)"'; }

@test "every recorded tree matches its manifest" {
  need_samples
  checked=0
  while IFS=$'\t' read -r file _ _ _ _ _ _ format afu shell _ _ notes; do
    [[ $format == sysfs* ]] || continue
    mkdir "$file" && tar --extract --file "$SAMPLES/$file" --directory "$file"
    TREE=$file/tmp
    assert_equal "$(boards '[.loaded // "-", .shell[0]] | map(gsub("(?<=.)-"; "")) | join(" ")')" "\"$afu $shell\""
    assert_regex "$notes" "$(boards .address | tr -d '"') device"
    if [[ $format == *old* ]]; then
      assert_regex "$(boards .error)" 'old intel-fpga driver'
    else
      assert_equal "$(boards '[.regions, .devices, .management[0], .error]')" '[1,["/dev/dfl-port.0"],"/dev/dfl-fme.0",null]'
    fi
    ((++checked))
  done <"$SAMPLES/MANIFEST.tsv"
  assert_equal "$checked" 3
  TREE=sysfs-dfl-n6000.tar.gz/tmp
  assert_equal "$(boards '[.model, (.functions | length)]')" '["n6000",4]'
}

every_kind() {
  dfl_card 0000:05:00.0 3 2
  alveo_card 0000:3b:00 129
  alveo_card 0000:af:00 128
  coyote_card 0000:c1:00.0 0 3
  soc_board
}

@test "each kind of board is found with its regions, shell and devices" {
  every_kind
  run -0 boards '[.address, .backend, .model, .regions, .shell[0], .devices, .management]'
  assert_output - <<END
["$MANAGER","fpga_manager","zynqmp-smk-k26",0,null,[],["/dev/fpga0"]]
["0000:05:00.0","dfl","d5005",2,"$INTERFACE",["/dev/dfl-port.3","/dev/dfl-port.4"],["/dev/dfl-fme.3"]]
["0000:3b:00.1","xrt","u55c",0,"$ALVEO_SHELL",["/dev/dri/renderD129"],["/dev/xclmgmt15104"]]
["0000:af:00.1","xrt","u55c",0,"$ALVEO_SHELL",["/dev/dri/renderD128"],["/dev/xclmgmt44800"]]
["0000:c1:00.0","coyote","coyote",3,"000ff1ce",["/dev/coyote_fpga_0_v0","/dev/coyote_fpga_0_v1","/dev/coyote_fpga_0_v2"],["/dev/coyote_fpga_0_reconfig"]]
END
}

@test "the output is an fpga.yaml, whose models are offered once they can be cleaned" {
  every_kind
  discover >fpga.yaml
  run -0 sfpga config
  assert_line --partial "model u55c is not offered, as its boards cannot be cleaned between jobs; in fpga.yaml give it 'scrub', or"
  assert_line --partial "model d5005 is not offered, as its boards cannot be cleaned between jobs; in fpga.yaml give it 'blank' and 'scrub', or"
  refute_line --partial 'NodeName=n1'
  run -1 sfpga check --offline
  assert_line '4 problems found'

  sed -i '/backend: xrt/a\    scrub: none' fpga.yaml
  run -0 sfpga config
  assert_line "NodeName=n1 Gres=fpga:board:2 Features=$ALVEO_SHELL"
  sed -i '/backend: \(dfl\|coyote\|fpga_manager\)/a\    scrub: none' fpga.yaml
  run -0 sfpga config
  assert_line --partial 'NodeName=n1 Gres=fpga:tenant:5,fpga:board:5,'
  assert_line --partial ',fpga:u55c-board:2'
  sfpga check --offline
  run -0 discover
  assert_line --index 0 "# Compared with $PWD/fpga.yaml, nothing differs."
}

@test "with an fpga.yaml it shows what was added, changed and lost" {
  dfl_card 0000:05:00.0 0
  dfl_card 0000:06:00.0 1
  dfl_card 0000:07:00.0 2
  dfl_card 0000:08:00.0 3
  discover >fpga.yaml
  rm "$HOST/sys/bus/pci/devices/0000:05:00.0"
  other=$(uuid_of other)
  echo "${other//-/}" >"$(dfl_engine 0000:06:00.0)/dfl-fme-region.1/fpga_region/region91/compat_id"
  put "$(dfl_engine 0000:07:00.0)" ports_num=2
  dfl_port 0000:07:00.0 9 1
  alveo_card 0000:3b:00 128
  run -0 changes
  assert_output - <<END
lost b0 0000:05:00.0: model d5005
changed b1 0000:06:00.0: it has the shell '$other', and fpga.yaml says '$INTERFACE'
changed b2 0000:07:00.0: it has 2 regions, and fpga.yaml says 1
added null 0000:3b:00.1: model u55c
END
  run -0 discover
  assert_line '#   lost     b0 at 0000:05:00.0: model d5005'
  assert_line "  'd5005-3':"
}

@test "virtual functions are found under their card, with a port or with vfio" {
  dfl_card 0000:05:00.0 0 2
  rm -r "$(function_dir 0000:05:00.0)/fpga_region/region1"
  virtual_function 0000:05:00.0 0000:06:00.1 dfl-pci
  dfl_port 0000:06:00.1 7 1
  virtual_function 0000:05:00.0 0000:05:00.2 vfio-pci
  ln -s ../../../kernel/iommu_groups/42 "$(function_dir 0000:05:00.2)/iommu_group"
  put "$HOST/sys/class/vfio/42" dev=1:3
  assert_equal "$(boards '[.regions, .functions, .devices]')" \
    '[2,["0000:05:00.2","0000:06:00.1"],["/dev/vfio/42","/dev/dfl-port.0","/dev/dfl-port.7"]]'
}

@test "an empty or odd value is an error of that card, and the others are found" {
  for number in 1 2 3 4 5; do dfl_card "0000:0$number:00.0" "$number"; done
  alveo_card 0000:3b:00 128
  coyote_card 0000:c1:00.0 0 1
  : >"$(dfl_engine 0000:01:00.0)/dfl-fme-region.1/fpga_region/region91/compat_id"
  put "$(dfl_engine 0000:02:00.0)" $'dev=245\nx: \xff'
  put "$(dfl_engine 0000:03:00.0)" ports_num=many
  put "$(function_dir 0000:04:00.0)" fpga_region/region4/dfl-port.4/id=
  put "$(function_dir 0000:3b:00.1)" interface_uuids=zz
  put "$HOST/sys/kernel/coyote_sysfs_0" cyt_attr_cnfg=
  run -1 --separate-stderr discover
  echo "$output" >fpga.yaml
  assert_equal "$(grep -c 'address:' fpga.yaml) $(grep -o '0000:05:00.0' fpga.yaml)" '1 0000:05:00.0'
  sfpga config
  run -1 discover
  assert_line --regexp "board at 0000:01:00.0 cannot be used: .*compat_id holds '', not a uuid"
  assert_line --regexp 'board at 0000:02:00.0 cannot be used: .*dev holds .* not MAJOR:MINOR'
  assert_line --regexp "board at 0000:03:00.0 cannot be used: .*ports_num holds 'many', not a number"
  assert_line --regexp "board at 0000:04:00.0 cannot be used: .*id holds '', not a number"
  assert_line --regexp "board at 0000:3b:00.1 cannot be used: interface_uuids holds 'zz'"
  assert_line --regexp "board at 0000:c1:00.0 cannot be used: .* gives the shell id ''"
}

@test "what cannot be driven is left out with the reason" {
  pci_function 0000:3b:00.0 10ee d020 xclmgmt
  alveo_card 0000:af:00 128
  alveo_card 0000:b0:00 129
  put "$(function_dir 0000:b0:00.1)" xmc.u.1/serial_num=XFL128
  soc_board
  rm "$HOST/sys/class/fpga_manager/fpga0/firmware"
  run -1 discover
  assert_line --regexp '^# Left out: 0000:3b:00.0 .*factory image'
  assert_line --regexp '^# Left out: 0000:af:00.1 .*shares a card, and its resets, with 0000:b0:00.1'
  assert_line --regexp "^# Left out: $MANAGER .*needs AMD's kernel"
}

@test "a site's own vendor and board in the device tree name the model" {
  soc_board
  printf 'fidus.com\0' >"$HOST/sys/firmware/devicetree/base/vendor"
  printf 'sidewinder-100\0' >"$HOST/sys/firmware/devicetree/base/board"
  assert_equal "$(boards '[.model, .description]')" \
    '["sidewinder-100","fidus.com sidewinder-100, Xilinx ZynqMP FPGA Manager"]'
}

@test "Coyote cards are told apart by order, unless the driver's numbers have a gap" {
  coyote_card 0000:c1:00.0 5 1
  assert_equal "$(boards '.devices')" '["/dev/coyote_fpga_5_v0"]'
  coyote_card 0000:01:00.0 0 1
  assert_regex "$(boards .error)" 'do not tell which card this is.*do not tell which card this is'
  rm -r "$HOST"/sys/{kernel/coyote_sysfs_5,bus/pci/{devices,drivers/coyote_driver}/0000:c1:00.0,devices/*/0000:c1:00.0}
  coyote_card 0000:c1:00.0 1 1
  assert_equal "$(boards '.devices[0]' | xargs)" '/dev/coyote_fpga_0_v0 /dev/coyote_fpga_1_v0'
}

@test "no board is a warning, and a folder that is no sysfs an error" {
  run -0 discover
  assert_line --partial 'no FPGA was found'
  run -1 sfpga discover --sysfs "$HOST"
  assert_output --partial 'cannot stand for /sys'
}

# Two Alveos, and a gres.conf for them from standard input.
with_gres_conf() {
  alveo_card 0000:3b:00 128
  alveo_card 0000:af:00 129
  cat >gres.conf
}

@test "a gres.conf gives the types, the order and the other nodes, however it is typed" {
  with_gres_conf <<END
# Name=fpga Type=old File=/dev/null
AutoDetect=off
NodeName=n[1-3] Name=gpu File=/dev/nvidia[0-3]
nodename=n[1-3]  NAME = FPGA \\
    type="U55C" file=/dev/dri/renderD129 Cores=0-3  # the first
Include more.conf
END
  printf 'NodeName=n1,n9 Name=fpga Type=U55C File=/dev/dri/renderD[128]\r\n' >more.conf
  discover --gres-conf gres.conf | sed '/backend: xrt/a\    scrub: none' >found.yaml
  assert_equal "$(grep -o "address: '[^']*'" found.yaml | xargs)" 'address: 0000:af:00.1 address: 0000:3b:00.1'
  assert_equal "$(grep -E '^(default_type|plain_nodes)' found.yaml)" "default_type: 'U55C'
plain_nodes: ['n[1-3]', 'n1,n9']"
  run -0 sfpga config --config found.yaml
  assert_line --partial 'NodeName=n1 Gres=fpga:board:2,fpga:U55C:2 '
}

@test "what in a gres.conf does not match the boards is named" {
  with_gres_conf <<END
Name=alveo File=/dev/dri/renderD128
Name=fpga File=/dev/dri/renderD777
END
  usb_cable 1-4 XFL1 0
  run -0 discover --gres-conf gres.conf
  assert_output --partial "gres.conf:1: scripts must now ask for 0000:3b:00.1 by --gres=fpga, not 'alveo'"
  assert_output --partial "gres.conf:2: '/dev/dri/renderD777' belongs to no board that was found"
  assert_output --partial 'the board at 0000:af:00.1 is not in gres.conf, and is left out'
  assert_output --partial "add usb:XFL1 to its board's extra_devices"
  for case in 'Name=fpga /dev/x:is not Key=value' 'Name=fpga File=/dev/x[0-:is not a Slurm host list' \
    'Include gres.conf:have no end' 'Name="fpga:a quote is not closed'; do
    echo "${case%:*}" >gres.conf
    run -1 discover --gres-conf gres.conf
    assert_output --regexp "gres.conf:1: .*${case##*:}"
  done
}

@test "ports that gres.conf gave out one by one become regions of their type" {
  dfl_card 0000:05:00.0 0 2
  echo 'Name=fpga Type=afu File=/dev/dfl-port.[0-1]' >gres.conf
  run -0 discover --gres-conf gres.conf
  assert_line "    regions: ['afu', 'afu']"
  assert_line "default_type: 'afu'"
}

@test "equal cables are named by serial or else by port, and get no job until their part is known" {
  usb_cable 1-1 ALONE 0
  usb_cable 1-2 SHARED 1
  usb_cable 1-3 SHARED 2
  run -0 discover
  assert_line --partial "{model: 'jtag', address: 'usb:ALONE'}"
  assert_line --partial "{model: 'jtag', address: 'usb-port:1-2'}"
  assert_line --partial "{model: 'jtag', address: 'usb-port:1-3'}"
  assert_line --partial 'the part of usb:ALONE is not known: its cable is not on this host'
  discover 2>/dev/null >found.yaml
  run -0 sfpga config --config found.yaml
  assert_line --partial "model jtag is not offered; in fpga.yaml give it a 'part'"
}

@test "a cable that two boards would have, or that a serial does not single out, serves neither wrongly" {
  printf '240:%s\n' {1..6} >"$HOST/numbers"
  usb_cable 1-1 MOVED 0
  usb_cable 1-2 SHARED 1
  usb_cable 1-3 SHARED 2
  write_config 'backend: jtag, part: xc7a35t' usb:MOVED usb-port:1-1 usb:SHARED
  start_agent
  run -0 jq --raw-output '.data[] | "\(.whole + .management | length) \(.error)"' run/n1/inventory
  assert_line --index 0 '2 '
  assert_line --index 1 "0 board b1 at usb-port:1-1: its port has the cable of the board 'usb:MOVED'"
  assert_line --index 2 --regexp '^4 .*several cables have that serial; name it by usb-port'
}
