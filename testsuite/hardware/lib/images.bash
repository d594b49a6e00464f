# SPDX-License-Identifier: GPL-2.0-or-later
# Prints small bitstreams of each format. None configures anything. A MARK is a word inside the
# payload by which the simulated drivers tell a test which one they got.

# bytes HEX...: these start no program, which would be slow in an emulated guest.
bytes() {
  local hex="$*"
  hex=${hex//[ -]/}
  printf %b "${hex//??/\\x&}"
}
zeros() { head -c "$1" /dev/zero; }
# big SIZE NUMBER, little SIZE NUMBER
big() {
  local hex
  printf -v hex "%0$(($1 * 2))x" "$2"
  bytes "$hex"
}
little() {
  local hex shifted=("$2 >> "{0..56..8}" & 255")
  local -ai octets=("${shifted[@]}")
  printf -v hex %02x "${octets[@]}"
  bytes "${hex::$1 * 2}"
}
# padded SIZE TEXT
padded() { printf '%s' "$2" && zeros $(($1 - ${#2})); }
size_of() { stat --format %s "$1"; }

# swap_words FILE NEW
swap_words() { objcopy -I binary -O binary --reverse-bytes=4 "$1" "$2"; }

# bin_image MARK [FRAME [IDCODE]]: partial if it has a frame address, else full.
bin_image() {
  bytes ffffffff ffffffff 000000bb 11220044 ffffffff ffffffff aa995566 20000000
  bytes 30018001 "${3:-03727093}"
  [[ -n ${2-} ]] || bytes 30008001 00000009
  # The frame data looks like the packet that only a full image has.
  bytes 30002001 "${2:-00000000}" 30004000 5000000a 30008001 00000009
  padded 32 "<$1>"
  bytes 30008001 0000000d 20000000 20000000
}

bit_field() { printf '%s' "$1" && big 2 $((${#2} + 1)) && printf '%s\0' "$2"; }

# bit_image MARK [FRAME [PART [IDCODE]]]
bit_image() {
  bytes 00090ff00ff00ff00ff0000001
  bit_field a "$1;UserID=0XFFFFFFFF${2:+;PARTIAL=TRUE}"
  bit_field b "${3:-7z020clg400}"
  bit_field c 2026/01/01
  bit_field d 12:00:00
  printf e && big 4 "$(bin_image "$1" "${2-}" | wc -c)"
  bin_image "$1" "${2-}" "${4-}"
}

INTERFACE=9346116d-a52d-5ca8-b06a-a9a389ef7c8d
ALVEO_INTERFACE=b7ac1abe-1e3e-1cb6-86d5-a81232452676
uuid_of() { md5sum <<<"$1" | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/'; }

# gbs_image MARK [INTERFACE [MORE-JSON]]: its uuid is `uuid_of MARK`.
gbs_image() {
  local json uuid
  uuid=$(uuid_of "$1")
  json='{"version": 1, "afu-image": {'${3:+$3, }'"interface-uuid": "'${2:-$INTERFACE}'",
    "accelerator-clusters": [{"name": "'$1'", "accelerator-type-uuid": "'$uuid'"}]}}'
  printf 'XeonFPGA\xb7GBSv001' && little 4 ${#json} && printf '%s' "$json"
  padded 32 "<$1>" && printf '%s' "${uuid//-/}"
}

# memory_topology TYPE:USED:KIB:BASE:TAG...
memory_topology() {
  local bank type used size base tag
  little 4 $# && zeros 4
  for bank; do
    IFS=: read -r type used size base tag <<<"$bank"
    little 1 "$type" && little 1 "$used" && zeros 6 && little 8 "$size" && little 8 "$base"
    padded 16 "$tag"
  done
}

partition_metadata() {
  dtc --quiet -I dts -O dtb <<<"/dts-v1/; / { interfaces { @0 { interface_uuid = \"${1//-/}\"; }; }; };"
}

# xclbin_image NAME [KIND:FILE]...: its uuid is `uuid_of NAME`. MODE and STAMP set those fields.
xclbin_image() {
  local name=$1 section length at
  shift
  at=$((456 + 40 * $#)) length=$((456 + 40 * $#))
  for section; do length=$((length + $(size_of "${section#*:}"))); done
  printf 'xclbin2\0' && bytes ffffffff && zeros 292
  little 8 "$length" && zeros 8 && little 8 "${STAMP:-0}" && bytes 0000 020d && little 2 "${MODE:-0}"
  zeros 18 && padded 64 xilinx_u55c_gen3x16_xdma_3_202210_1 && bytes "$(uuid_of "$name")"
  zeros 16 && little 4 $# && zeros 4
  for section; do
    little 4 "${section%%:*}" && zeros 20 && little 8 "$at" && little 8 "$(size_of "${section#*:}")"
    at=$((at + $(size_of "${section#*:}")))
  done
  for section; do cat "${section#*:}"; done
}

# write_xclbin NAME [INTERFACE [MORE-BANKS]]: NAME.xclbin, with what libxrt needs. It uses 21 MiB
# in two banks.
write_xclbin() {
  echo '<project name="p"><platform><device name="fpga0"><core/></device></platform></project>' >"$1.xml"
  memory_topology 6:1:20480:0:HBM0 6:1:1024:0x10000000:HBM1 2:0:128:0x20000000:PLRAM0 "${@:3}" \
    2:1:1024:0x30000000:HOST 9:1:1:1:stream >"$1.banks"
  partition_metadata "${2:-$ALVEO_INTERFACE}" >"$1.dtb"
  bit_image "$1" 00000100 xcu55c-fsvh2892-2L-e 04b7d093 >"$1.inner"
  xclbin_image "$1" "0:$1.inner" "2:$1.xml" "6:$1.banks" "20:$1.dtb" >"$1.xclbin"
  rm "$1".{inner,xml,banks,dtb}
}

# write_pdi FILE full|partial: by AMD's own bootgen.
write_pdi() (
  out=$(realpath "$1") && cd "$(mktemp --directory --tmpdir=.)" || exit
  { little 4 4 && printf 'CDO\0' && little 4 0x200 && little 4 3 && little 4 0xffb0b9b5 &&
    little 4 0x20103 && little 4 0xf1260000 && little 4 1; } >fabric.cdo
  zeros 64 >loader.bin
  start='parent_id = 0x657c3dde'
  [[ $2 == partial ]] ||
    start='image { name = pmc_subsys, id = 0x1c000001 partition { type = bootloader, file = loader.bin } }'
  printf '%s\n' 'all: {' 'id_code = 0x14ca8093' 'extended_id_code = 0x01' 'id = 0x2' "$start" \
    'image { name = pl_cfi, id = 0x18700000' 'partition { type = cdo, file = fabric.cdo } } }' >all.bif
  bootgen -arch versal -image all.bif -w -o made.pdi >/dev/null && mv made.pdi "$out"
  rm -r "$PWD"
)

# write_boot_image FILE BIT...: as the Kria packages are built.
write_boot_image() {
  echo "all: { ${*:2} }" >"$1.bif"
  bootgen -image "$1.bif" -arch zynqmp -o "$1" -w >/dev/null
  rm "$1.bif"
}

# write_aocx FILE SECTION=FILE...: by binutils, and then given the ELF type "none".
write_aocx() {
  local section options=()
  for section in "${@:2}"; do options+=(--add-section "$section"); done
  objcopy -I binary -O elf32-little --strip-all --remove-section .data "${options[@]}" "${2#*=}" "$1"
  zeros 2 | dd of="$1" bs=1 seek=16 conv=notrunc status=none
}

# write_oneapi NAME: NAME.aocx and the fat binary NAME.fpga, each around `gbs_image NAME`. The second
# is a real program, whose table of images the linker has filled in.
write_oneapi() {
  gbs_image "$@" | gzip >"$1.gz"
  printf ofs_d5005 >"$1.board"
  write_aocx "$1.fpga.bin" ".acl.gbs.gz=$1.gz"
  write_aocx "$1.aocx" ".acl.board=$1.board" ".acl.fpga.bin=$1.fpga.bin"
  write_fat_binary "$1.fpga" "$1.aocx"
  rm "$1".{gz,board}
}

# write_fat_binary FILE IMAGE
write_fat_binary() {
  cc -x assembler -o "$1" - <<END
.section "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_fpga", "a"
.skip 16
image: .incbin "$2"
end:
.section .tgtimg, "aw"
.quad 0, 0, image, end - image
.section .note.GNU-stack, ""
.text
.globl main
main: xor %eax, %eax
ret
END
}

# lattice_image [IDCODE [PART]]
lattice_image() {
  printf '\xff\0' && printf '%s\0' 'Design name: top.ncd' ${2:+"Part: $2"}
  bytes ffffffbdb3 ffffffff 3b000000 e2000000 "${1:-41111043}" && zeros 100 && bytes 5e000000 ffffffff
}

# ice40_image: for an iCE40HX1K, with one bank.
ice40_image() {
  bytes ff0000ff 7eaa997e 5100 0105 62014b 720090 820000 1100 0101 && zeros $((332 * 144 / 8 + 2))
  bytes 220000 0106 00
}

# fs_image: for a GW1NR-9C, with two frames.
fs_image() {
  printf '%s\n' '//File Title: Bitstream file' '//Part Number: GW1NR-LV9QN88PC6/I5'
  for line in ffffffff ffff a5c3 060000001100481b 3b800002 {,}00000000000000000000 08000000; do
    # shellcheck disable=SC2086 # a line can have several words
    bytes $line | basenc --base2msbf --wrap 0 && echo
  done
}

# svf_image [IDCODE]
svf_image() {
  printf '%s\n' '// Made for a test' 'TRST OFF;' 'SIR 6 TDI (09) ;' "SDR 32 TDI (00000000) TDO (${1:-0362d093})" \
    '  MASK (0fffffff) ;' 'SIR 6 TDI (0b); ! JPROGRAM' 'RUNTEST 10 TCK;'
}

# overlay PROPERTY...: each as in a device-tree source, without its semicolon.
overlay() {
  dtc --quiet -I dts -O dtb <<<"/dts-v1/; / { fragment@0 { target-path = \"/fpga-full\";
    __overlay__ { $(printf '%s; ' "$@") }; }; };"
}
