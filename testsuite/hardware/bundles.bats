#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What folders and bundle.yaml are read as, and the catalogue.

# bats file_tags=area:formats

load lib/hardware

# A line for each image: region, shell, file and overlay.
images_of() {
  sfpga inspect --json "$1" | jq --raw-output \
    '.images[] | [.region, .shell, .path, .overlay] | map(. // "-" | tostring | split("/")[-1]) | join(" ")'
}

write_bundle() {
  mkdir -p fft
  bit_image s0 00420100 >fft/s0.bit
  bit_image s1 00400a00 >fft/s1.bit
  printf '%s\n' 'version: 1' 'images:' '  - {file: s0.bit, region: 0, shell: 0xFF1CE}' \
    '  - {file: s1.bit, region: 1, model: card}' >fft/bundle.yaml
}

@test "a bundle is named by its folder or its file, and its digest is that of its contents" {
  write_bundle
  for name in fft fft/ fft/bundle.yaml; do
    assert_equal "$(images_of $name)" $'0 000ff1ce s0.bit -\n1 - s1.bit -'
  done
  cp -r fft moved
  assert_equal "$(field moved sha256)" "$(field fft sha256)"
  sed -i 's/region: 1/region: 2/' moved/bundle.yaml
  assert [ "$(field moved sha256)" != "$(field fft sha256)" ]
}

@test "a bundle.yaml saved on Windows reads the same" {
  write_bundle
  { printf '\xef\xbb\xbf' && sed "s/region: \(.\)/region: '\1'/; s/\$/\r/" fft/bundle.yaml; } >fft/WINDOWS.YAML
  assert_equal "$(field fft/WINDOWS.YAML sha256)" "$(field fft sha256)"
}

@test "a mistake in a bundle is named with its line" {
  write_bundle
  mistake() {
    sed "$1" fft/bundle.yaml >fft/bad.yaml
    run -1 sfpga inspect fft/bad.yaml
    assert_output --partial "$2"
  }
  mistake 's/region: 1/slot: 1/' 'bad.yaml:4: images[1].slot: unknown key'
  mistake 's/region: 1/reusable: true/' 'images[1].reusable: unknown key (it belongs further out)'
  mistake 's/region: 1/region: bord/' "not 'bord' (did you mean 'board'?)"
  mistake 's/region: 1/region: left/' "expected board, shell or a number below 64, not 'left'"
  mistake '3p' 'bad.yaml:4: images[1]: an earlier image has the same model, shell and region'
  mistake 's/version: 1/version: 2/' 'reads version 1'
  mistake '3,4d' 'list at least one image'
  mistake 's/s1.bit/s2.bit/' "s2.bit': No such file"
  mkdir piped && mkfifo piped/bundle.yaml
  run -1 timeout 100 sfpga inspect piped
  assert_output --partial 'is not a regular file'
}

@test "a Coyote build folder is its shell and first configuration, and another can be named" {
  mkdir -p build/bitstreams/config_{0,1}
  printf '%s\r\n' 'set(N_REGIONS 2)' 'set(SHELL_PROBE 1044942)' >build/export.cmake
  bit_image top >build/bitstreams/cyt_top.bit
  bin_image shell 00000100 >build/bitstreams/shell_top.bin
  for name in 0_0 0_1 1_0 1_1; do
    bin_image "c$name" 00000200 >"build/bitstreams/config_${name%_*}/vfpga_c$name.bin"
    touch "build/bitstreams/config_${name%_*}/vfpga_c$name.ltx"
  done
  for name in build build/bitstreams build/bitstreams/config_0/.; do
    assert_equal "$(images_of $name)" \
      $'shell - shell_top.bin -\n0 000ff1ce vfpga_c0_0.bin -\n1 000ff1ce vfpga_c0_1.bin -'
  done
  assert_equal "$(images_of build/bitstreams/config_1 | tail -n 1)" '1 000ff1ce vfpga_c1_1.bin -'
}

@test "a dfx-mgr package is a base, an accelerator on that base, or one slot of it" {
  mkdir -p k26_2rp/AES128/AES128_slot{0,1}
  echo '{"shell_type": "PL_DFX", "num_pl_slots": 2}' >k26_2rp/shell.json
  bin_image base >k26_2rp/base.bit.bin
  overlay a >k26_2rp/base.dtbo
  for slot in 0 1; do
    folder=k26_2rp/AES128/AES128_slot$slot
    echo '{}' >$folder/accel.json
    bit_image aes 0000020$slot >$folder/aes$slot.bit
    bin_image aes 0000020$slot >$folder/aes$slot.bit.bin
    overlay a >$folder/aes$slot.dtbo
  done
  assert_equal "$(images_of k26_2rp)" 'board - base.bit.bin base.dtbo'
  assert_equal "$(images_of k26_2rp/AES128)" \
    $'0 k26_2rp aes0.bit.bin aes0.dtbo\n1 k26_2rp aes1.bit.bin aes1.dtbo\nshell - base.bit.bin base.dtbo'
  assert_equal "$(images_of k26_2rp/AES128/AES128_slot1 | head -n 1)" '1 k26_2rp aes1.bit.bin aes1.dtbo'
  touch k26_2rp/AES128/AES128_slot0/old.dtbo
  run -1 sfpga inspect k26_2rp/AES128
  assert_output --partial 'AES128_slot0 has several .dtbo files'
}

with_catalog() { write_config "backend: dfl, regions: 1, shell: $INTERFACE, scrub: none" 3b:00.0; }
as_user() { setpriv --reuid 1 --regid 1 --clear-groups "$@"; }
listed() { as_user sfpga catalog --json | jq --compact-output "[.designs[] | $1]"; }

@test "the catalogue keeps a copy of each version, and a name means the newest" {
  with_catalog
  gbs_image one >fft.gbs
  (umask 077 && sfpga catalog add fft fft.gbs --description 'the first')
  gbs_image two >fft.gbs
  run -0 sfpga catalog add fft fft.gbs
  assert_output 'added fft@2'
  rm fft.gbs
  assert_equal "$(listed '[.version, .default, .fits, .description]')" \
    '[["1",false,["board","tenant"],"the first"],["2",true,["board","tenant"],null]]'
  assert_equal "$(field fft name) $(as_user sfpga inspect --json fft@1 | jq -r .name)" 'two one'
  run -0 sfpga catalog
  assert_line --regexp '^fft +2\* +gbs +board,tenant +[0-9a-f]{12} +20'
}

@test "a version never changes, and is removed by its name" {
  with_catalog
  gbs_image one >fft.gbs
  sfpga catalog add fft@2026.1 fft.gbs
  run -1 sfpga catalog add fft@2026.1 fft.gbs
  assert_output --partial 'has fft@2026.1 already'
  sfpga catalog add fft@1.9 fft.gbs
  assert_equal "$(listed 'select(.default).version')" '["1.9"]'
  run -1 sfpga catalog remove fft
  assert_output --partial 'fft has the versions 1.9, 2026.1; name one'
  run -1 sfpga catalog remove fft@3
  assert_output --partial "no design 'fft@3'; its versions are 1.9, 2026.1"
  sfpga catalog remove fft@1.9
  sfpga catalog remove fft
  assert_equal "$(listed .name) $(find state/catalog -name '*.gbs')" '[] '
}

@test "a version that was removed comes back only with the same contents" {
  with_catalog
  gbs_image one >one.gbs
  gbs_image two >two.gbs
  sfpga catalog add fft one.gbs
  sfpga catalog remove fft
  assert_equal "$(sfpga catalog add fft two.gbs)" 'added fft@2'
  run -1 sfpga catalog add fft@1 two.gbs
  assert_output --partial 'fft@1 was once another design'
  sfpga catalog add fft@1 one.gbs
}

@test "a design is not copied onto a disk that it would fill" {
  dfl_card 0000:3b:00.0 0
  with_catalog
  mkdir state
  # shellcheck disable=SC2016
  start_agent exec unshare --mount sh -c 'mount -t tmpfs -o size=257m none state && exec "$@"' -
  gbs_image small >small.gbs
  { cat small.gbs && zeros $((2 << 20)); } | tee large.gbs | gzip >large.gbs.gz
  for file in large.gbs large.gbs.gz; do
    run -1 cycle b0r0 $file
    assert_output --partial 'there is no room in state_dir'
  done
  cycle b0r0 small.gbs
}

@test "only root changes the catalogue, and a refused addition leaves nothing" {
  with_catalog
  gbs_image one >fft.gbs
  head -c 30 fft.gbs >cut.gbs
  run -1 as_user sfpga catalog add fft fft.gbs
  assert_output --partial 'only root'
  run -1 sfpga catalog add fft cut.gbs
  assert_output --partial truncated
  for name in ../fft fft@../1 .fft fft@ 'a b'; do
    run -1 sfpga catalog add "$name" fft.gbs
    assert_output --partial 'is not NAME or NAME@VERSION'
  done
  assert_equal "$(listed .name)" '[]'
}

@test "additions at the same time get a version each" {
  with_catalog
  gbs_image one >fft.gbs
  seq 8 | xargs -P 8 -I{} sfpga catalog add fft fft.gbs
  assert_equal "$(listed .version)" '["1","2","3","4","5","6","7","8"]'
}

@test "a design that fits nothing is added with a warning" {
  with_catalog
  write_bundle
  run -0 sfpga catalog add fft fft
  assert_line 'sfpga: warning: fft@1 fits no unit that is on offer'
}

@test "an entry that root did not write is refused, and hides no other" {
  with_catalog
  gbs_image one >fft.gbs
  for name in fft fir iir; do sfpga catalog add $name fft.gbs; done
  chown bin state/catalog/fft/1/design.json
  mv state/catalog/iir state/catalog/renamed
  run -1 sfpga catalog
  assert_line --partial "design.json' must belong to root"
  assert_line --partial 'belongs to another design'
  assert_line --regexp '^fir +1'
  sfpga catalog remove fft
}

@test "a catalogue file that was changed is not loaded" {
  dfl_card 0000:3b:00.0 0
  with_catalog
  start_agent
  gbs_image one >fft.gbs
  sfpga catalog add fft fft.gbs
  gbs_image two >state/catalog/fft/1/0/fft.gbs
  run -1 cycle b0r0 fft
  assert_output --partial 'has changed since it was added to the catalogue'
  assert_equal "$(hardware_saw)" ''
}
