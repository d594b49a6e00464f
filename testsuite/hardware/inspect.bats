#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# sfpga inspect: each format, and what is refused.

# bats file_tags=area:formats

load lib/hardware

# assert_fields FILE KEY=VALUE...
assert_fields() {
  local item
  for item in "${@:2}"; do assert_equal "${item%%=*}=$(field "$1" "${item%%=*}")" "$item"; done
}

# refused TEXT FILE
refused() {
  run -1 timeout 100 sfpga inspect "$2"
  assert_output --partial "$1"
  assert_output --partial "${2##*/}"
}

# overwrite FILE OFFSET HEX
overwrite() { bytes "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }

one_of_each() {
  bit_image a 00420100 >a.bit
  bin_image a >a.bin
  swap_words a.bin swapped.bin
  gbs_image a >a.gbs
  write_xclbin a
  write_pdi partial.pdi partial
  write_pdi full.pdi full
  printf pac_s10 >board
  write_aocx a.aocx .acl.board=board
  ALL=(a.bit a.bin swapped.bin a.gbs a.xclbin partial.pdi full.pdi a.aocx)
}

@test "every public sample matches its manifest, also gzipped and under another name" {
  need_samples
  checked=0
  while IFS=$'\t' read -r file _ _ _ _ size sha256 format uuid target extent _; do
    [[ $file != file && $format != sysfs* ]] || continue
    gzip <"$SAMPLES/$file" >packed
    assert_fields "$SAMPLES/$file" "sha256=$sha256"
    for path in "$SAMPLES/$file" packed; do
      assert_fields "$path" "size=$size" "format=${format%% *}" "uuid=${uuid/#-/null}"
      case $format in
        xclbin) assert_fields "$path" "platform=${target/#-/null}" ;;
        gbs) assert_fields "$path" "interfaces=$target" ;;
        bit) assert_fields "$path" "part=$target" word_order=normal ;;
        bin*)
          assert_equal "IDCODE $(field "$path" idcode) ($(field "$path" part))" "$target"
          assert_fields "$path" word_order=swapped
          ;;
      esac
      [[ $format == rbf ]] || assert_fields "$path" "extent=$extent"
    done
    ((++checked))
  done <"$SAMPLES/MANIFEST.tsv"
  assert_equal "$checked" 11
  assert_fields "$SAMPLES/z7020-invert-s0-partial.bit" first_frame=00420100
  assert_fields "$SAMPLES/z7020-invert-s1-partial.bit" first_frame=00400a00
}

@test "the text names format, digest, uuid, target and extent" {
  gbs_image fft >fft.gbs
  run -0 sfpga inspect fft.gbs
  assert_line --regexp '^format: +gbs$'
  assert_line --regexp "^sha256: +$(sha256sum <fft.gbs | cut -c -64)\$"
  assert_line --regexp "^uuid: +$(uuid_of fft)\$"
  assert_line --regexp "^interfaces: +$INTERFACE\$"
  assert_line --regexp '^extent: +partial$'
}

@test "a .bin is partial or full by its packets and not its frames, in either word order" {
  bin_image a >full
  bin_image a 00400a00 14b7d093 >partial
  for name in full partial; do swap_words $name $name.swapped; done
  assert_fields full format=bin extent=full idcode=03727093 part=xc7z020 word_order=normal
  assert_fields full.swapped format=bin extent=full idcode=03727093 word_order=swapped
  assert_fields partial extent=partial first_frame=00400a00 idcode=04b7d093
  assert_fields partial.swapped extent=partial first_frame=00400a00
}

@test "frames for a second die are found, and encrypted data is not guessed at" {
  bin_image second 00001200 04b22093 >inner
  {
    bytes ffffffff aa995566 30018001 04b31093 3003c000
    big 4 $((0x50000000 + $(size_of inner) / 4))
    cat inner
    bytes 30008001 0000000d
  } >dies.bin
  assert_fields dies.bin idcode=04b31093 extent=partial first_frame=1:00001200
  bytes ffffffff aa995566 30016004 1 2345678 9abcdef0 12345678 9abcdef0 30008001 00000009 >secret.bin
  assert_fields secret.bin format=bin extent=null
}

@test "a ZynqMP boot image is the one bitstream that it holds, as in Kria's packages" {
  bit_image a 00000200 xck26-sfvc784-2LV-c 04a49093 >a.bit
  write_boot_image a.bin a.bit
  write_boot_image two.bin a.bit a.bit
  head -c -20 a.bin >cut.bin
  assert_fields a.bin format=bin extent=partial part=xck26 first_frame=00000200
  refused 'it is a boot image with 2 partitions' two.bin
  refused 'it is truncated' cut.bin
}

@test "a .bit whose header calls a full image partial is full" {
  bit_image a | sed 's/UserID=0XFFFFFFFF/PARTIAL=TRUE;a=bc/' >liar.bit
  assert_fields liar.bit format=bit part=7z020clg400 name=a extent=full
}

@test "an .xclbin gives its interface, and the part of the bitstream inside" {
  bit_image a 00000100 xcu55c-fsvh2892-2L-e 04b7d093 >inner.bit
  partition_metadata "$ALVEO_INTERFACE" >metadata
  xclbin_image fft 0:inner.bit 20:metadata 99:metadata >fft.xclbin
  assert_fields fft.xclbin "uuid=$(uuid_of fft)" "interfaces=$ALVEO_INTERFACE" extent=partial \
    part=xcu55c-fsvh2892-2L-e for_emulation=false
  MODE=4 xclbin_image fft >emulated.xclbin
  assert_fields emulated.xclbin for_emulation=true
}

@test "an AWS image is known by its id, in text or in an .awsxclbin" {
  printf 'agfi-0123456789abcdef0\r\n' >id
  xclbin_image a 0:id >a.awsxclbin
  printf '\xef\xbb\xbf' | cat - id >windows
  for file in id windows; do assert_fields $file format=agfi uuid=agfi-0123456789abcdef0; done
  assert_fields a.awsxclbin format=xclbin uuid=agfi-0123456789abcdef0
}

@test "a .pdi from bootgen is full or partial, and a partial one names its parent" {
  write_pdi full full
  write_pdi partial partial
  assert_fields full format=pdi extent=full idcode=04ca8093 interfaces=
  assert_fields partial format=pdi extent=partial idcode=04ca8093 interfaces=657c3dde
}

@test "an .aocx gives its board, and the interface of the .gbs inside" {
  printf pac_s10 >board
  printf 5c0f >random
  gbs_image fft | gzip >packed
  write_aocx inner .acl.gbs.gz=packed
  write_aocx plain.aocx .acl.board=board .acl.rand_hash=random .acl.fpga.bin=board
  write_aocx pac.aocx .acl.board=board .acl.fpga.bin=inner
  write_aocx emulated.aocx .acl.board=board .acl.emulator_object.linux=board
  assert_fields plain.aocx format=aocx platform=pac_s10 uuid=5c0f
  assert_fields pac.aocx "interfaces=pac_s10,$INTERFACE" "uuid=$(uuid_of fft)" extent=partial
  assert_fields emulated.aocx for_emulation=true
}

@test "an .rbf is opaque, but its name hides no other format" {
  echo anything | tee a.rbf | gzip >B.RBF.gz
  gbs_image a >gbs.rbf
  assert_fields a.rbf format=rbf uuid=null extent=null
  assert_fields B.RBF.gz format=rbf gzipped=true size=9
  assert_fields gbs.rbf format=gbs
}

@test "a gzip of many members inside a gzipped .aocx is read once, and not once for each member" {
  gbs_image fft | gzip >inner
  zeros 8000 | python3 -c 'import gzip, sys; sys.stdout.buffer.write(gzip.compress(sys.stdin.buffer.read(), 0) * 300)' >>inner
  write_aocx fpga.bin .acl.gbs.gz=inner
  gzip fpga.bin
  strace -f -y -e trace=pread64 -o reads sfpga inspect fpga.bin.gz
  assert [ "$(grep -c 'fpga.bin.gz>' reads)" -lt 50 ]
}

@test "every format reads the same when gzipped, also in several members" {
  one_of_each
  for file in "${ALL[@]}"; do
    { head -c 30 "$file" | gzip && tail -c +31 "$file" | gzip; } >packed
    assert_equal "$(sfpga inspect --json packed | jq 'del(.path, .sha256, .gzipped)')" \
      "$(sfpga inspect --json "$file" | jq 'del(.path, .sha256, .gzipped)')"
    assert_fields packed "sha256=$(sha256sum <packed | cut -c -64)"
  done
}

@test "a truncated file of any format is refused as that" {
  one_of_each
  for file in "${ALL[@]}"; do
    size=$(size_of "$file")
    # A .gbs does not give its payload's length.
    [[ $file != *.gbs ]] || size=$((size - 64))
    for kept in 48 $((size / 2)) $((size - 17)); do
      head -c "$kept" "$file" >"cut-$file"
      refused 'it is truncated' "cut-$file"
    done
    gzip <"$file" | head -c -9 >"$file.gz"
    refused 'it is truncated' "$file.gz"
  done
}

@test "the public files of small boards give their parts, whatever they are called" {
  need_samples
  cp "$SAMPLES/lab/ecp5-diamond.bit" one.rbf && cp "$SAMPLES/lab/ice40-bootloader.bin" two.bit
  cp "$SAMPLES/10cl025-full.rbf" three
  assert_fields one.rbf format=lattice part=LFE5U-45F-6CSFBGA285 idcode=01112043 name=diamond_impl.ncd
  assert_fields two.bit format=ice40 part=iCE40UP5K
  assert_fields three format=rbf part=EP4CE22
  assert_fields "$SAMPLES/lab/xc3s500e.bit" format=bit part=3s500ecp132
  for file in one.rbf two.bit; do
    head -c 90000 $file >short
    refused 'it is truncated' short
  done
}

@test "Lattice's, Gowin's and SVF files give their parts, also gzipped, and are refused when cut short" {
  lattice_image 21111043 LFE5U-25F-6CABGA381 >a
  ice40_image >b
  fs_image >c
  svf_image >d
  for case in a:lattice:LFE5U-12F b:ice40:iCE40HX1K c:fs:GW1NR-9C d:svf:xc7a35t; do
    IFS=: read -r file format part <<<"$case"
    gzip <"$file" >packed
    for path in "$file" packed; do assert_fields "$path" "format=$format" "part=$part"; done
    head -c -40 "$file" >short
    [[ $format != svf ]] || head -c -3 "$file" >short
    refused 'it is truncated' short
  done
}

@test "a text format is the same with a byte order mark, Windows's line ends, empty lines or no last one" {
  for format in fs svf; do
    "${format}_image" >clean
    { printf '\xef\xbb\xbf' && sed 's/$/ \r/' clean; } >windows
    { echo && sed G clean; } >spaced
    head -c -1 clean >unended
    for file in windows spaced unended; do assert_fields $file format=$format "idcode=$(field clean idcode)"; done
    iconv -t utf-16 clean >wide
    refused 'text in UTF-16' wide
  done
  svf_image | tr '[:upper:]' '[:lower:]' >lower
  assert_fields lower format=svf idcode=0362d093
  { svf_image && echo 'SHIFT 4;'; } >odd
  refused "its line 8 ends a statement that is not SVF: 'SHIFT 4'" odd
}

@test "a file that needs converting is named for what it is, with the command, whatever it is called" {
  printf 'SOF\0\0\0\0\0' | tee top.sof >top.rbf
  printf '.comment from next-pnr\n.device 5k\n' >top.asc
  printf '.device LFE5U-25F\n' >top.config
  refused "a Quartus .sof; convert it with 'quartus_cpf" top.sof
  refused 'quartus_cpf' top.rbf
  refused 'icepack' top.asc
  refused 'ecppack' top.config
}

@test "an .aocx, its fpga.bin and a fat binary each give the .gbs inside" {
  write_oneapi fft
  ./fft.fpga
  for case in fft.aocx:aocx fft.fpga.bin:fpga_bin fft.fpga:fat_binary; do
    cp "${case%:*}" file
    assert_fields file "format=${case#*:}" "uuid=$(uuid_of fft)" extent=partial
  done
  assert_fields fft.fpga "interfaces=ofs_d5005,$INTERFACE"
  bytes 03022307 >spirv
  write_fat_binary emulator.fpga spirv
  refused 'link with -Xshardware' emulator.fpga
  gbs_image fft | gzip | head -c -4 >packed
  write_aocx broken .acl.gbs.gz=packed
  refused 'its gzip stream breaks off' broken
}

@test "a text of one endless line or statement is read in little memory" {
  { printf 'TRST OFF;\nSDR 8 TDI (' && zeros $((200 << 20)) | tr '\0' 0 && echo ');'; } >long.svf
  { fs_image && zeros $((200 << 20)) | tr '\0' 0; } >long.fs
  ulimit -d $((64 << 10))
  assert_fields long.svf format=svf
  refused 'a line of more than 65536 characters' long.fs
}

@test "what is empty, too large, no regular file or no bitstream is refused" {
  : >empty.bit
  truncate --size $((4 * 1024 ** 3 + 1)) huge.rbf
  mkfifo pipe.bit
  echo 'version https://git-lfs.github.com/spec/v1' >pointer.bit
  gzip </dev/null >nothing.gz
  bit_image a | gzip | gzip >twice.gz
  cp /bin/true program.aocx
  refused 'it is empty' empty.bit
  refused 'it is larger than 4 GiB' huge.rbf
  refused 'is not a regular file' pipe.bit
  refused 'is not a regular file' /dev/zero
  refused 'No such file' gone.bit
  refused 'Git LFS pointer' pointer.bit
  refused 'it unpacks to nothing' nothing.gz
  refused 'gzipped twice' twice.gz
  refused 'it is not a bitstream' program.aocx
}

@test "a gzip that unpacks without end is refused, in little memory" {
  zeros $((64 << 20)) | gzip >member
  for _ in {1..200}; do cat member; done >bomb.rbf.gz
  cp bomb.rbf.gz bomb.gz
  ulimit -d $((64 << 10))
  refused 'it unpacks to more than 1 GiB' bomb.rbf.gz
  refused 'it is not a bitstream' bomb.gz
}

@test "a file of countless nested streams is refused, not walked for ever" {
  bytes 3003c001 20000000 >unit
  for _ in {1..23}; do cat unit unit >twice && mv twice unit; done
  { bytes ffffffff aa995566 && cat unit && bytes 30008001 0000000d; } | tee nested.bin | gzip -1 >nested.gz
  refused 'more than 1000 streams' nested.bin
  refused 'more than 1000 streams' nested.gz
}

@test "a large file is identified and hashed in little memory" {
  { bytes ffffffff aa995566 30004000 54000000 && zeros $((256 << 20)) && bytes 30008001 0000000d; } >large.bin
  digest=$(openssl dgst -sha256 -r large.bin | cut -c -64)
  ulimit -d $((64 << 10))
  assert_fields large.bin "sha256=$digest"
}

@test "lengths and counts that lie are refused by name" {
  one_of_each
  cp a.xclbin count.xclbin && overwrite count.xclbin 448 ffffffff
  cp a.xclbin wrap.xclbin && overwrite wrap.xclbin 480 'f0ffffffffffffff 2000000000000000'
  cp a.gbs long.gbs && overwrite long.gbs 16 ffffffff
  cp a.gbs json.gbs && overwrite json.gbs 20 00
  gbs_image a nonsense >uuid.gbs
  cat a.bit a.bit >double.bit
  gzip <a.bit >sum.gz && overwrite sum.gz $(($(size_of sum.gz) - 8)) 00000000
  refused 'it claims 4294967295 sections' count.xclbin
  refused 'a section needs 32 bytes from byte 18446744073709551600' wrap.xclbin
  refused 'at most 8192' long.gbs
  refused 'not valid JSON' json.gbs
  refused 'no valid interface-uuid' uuid.gbs
  refused 'after the end that its header gives' double.bit
  refused 'gzip stream is damaged' sum.gz
}

@test "a file's own text cannot write to the terminal" {
  bit_image $'a\e[2J' '' $'7z\t\x9b' >a.bit
  assert_fields a.bit 'name=a?[2J' 'part=7z??'
}

@test "OpenSSL is loaded only to hash, and a damaged one is named" {
  local plugins
  plugins=$(dirname "$(command -v sfpga)")/../lib/slurm-fpga
  run -0 ldd "$plugins/libsfpga-slurm.so"
  assert_output --partial libyaml
  refute_output --partial libcrypto
  mkdir damaged
  touch damaged/libcrypto.so.{1.1,3}
  bin_image a >a.bin
  LD_LIBRARY_PATH=$PWD/damaged refused "cannot load OpenSSL: $PWD/damaged/libcrypto.so" a.bin
}
