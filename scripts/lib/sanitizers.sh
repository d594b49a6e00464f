# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# With SFPGA_SANITIZE set, the project is compiled with ASan and UBSan, or with TSan if it is `thread`.
# Their runtime has to be in a process from its start, so Slurm is linked with it, though not
# instrumented.
# shellcheck disable=SC2034 # setup.sh and slurm.sh read them

SANITIZER_REPORTS=$CACHE/sanitizer-reports
SANITIZER_CXXFLAGS='' SANITIZER_LDFLAGS=''
# Instrumented, sfpgad has three million relocations, and it starts a copy of itself for each probe.
SANITIZER_OWN_LDFLAGS='-no-pie -Wl,-z,pack-relative-relocs'

# The options are compiled in, since Slurm starts its helpers with an environment of its own. Leaks
# are not looked for: Slurm frees little when it exits.
provide_sanitizers() {
  local object=$CACHE/sanitizer-options.o log=log_path=$SANITIZER_REPORTS/report
  install --directory --mode 1777 "$SANITIZER_REPORTS"
  gcc -x c -fPIC -c -o "$object" - <<END || die "cannot compile the sanitizers' options"
__attribute__((weak)) const char *__asan_default_options(void) {
  return "$log:detect_leaks=0:detect_odr_violation=0:verify_asan_link_order=0";
}
__attribute__((weak)) const char *__ubsan_default_options(void) { return "$log:print_stacktrace=1"; }
END
  SANITIZER_CXXFLAGS='-Og -g1 -fsanitize=address,undefined -D_GLIBCXX_ASSERTIONS'
  # ASan can follow a plugin's exceptions only if libstdc++ is there when it starts.
  SANITIZER_LDFLAGS="-fsanitize=address,undefined -Wl,$object,--push-state,--no-as-needed,-lstdc++,--pop-state"
}

# Slurm's daemons fork while they have threads, and leave threads unjoined. What Slurm does in the C
# library is reported too, so no report may change a program's exit code.
provide_thread_sanitizer() {
  local object=$CACHE/thread-sanitizer-options.o
  install --directory --mode 1777 "$SANITIZER_REPORTS"
  gcc -x c -fPIC -c -o "$object" - <<END || die "cannot compile the sanitizer's options"
__attribute__((weak)) const char *__tsan_default_options(void) {
  return "log_path=$SANITIZER_REPORTS/report:exitcode=0:die_after_fork=0:report_thread_leaks=0:atexit_sleep_ms=0:report_signal_unsafe=0";
}
END
  SANITIZER_CXXFLAGS='-Og -g1 -fsanitize=thread'
  SANITIZER_LDFLAGS="-fsanitize=thread -Wl,$object,--push-state,--no-as-needed,-lstdc++,--pop-state"
}

# Keeps of TSan's reports those with a stack that has our code within its two innermost frames.
drop_slurms_own_races() {
  local file
  for file in "$SANITIZER_REPORTS"/*; do
    [[ -e $file ]] || continue
    awk -v RS='==================\n' '{
      if (!/WARNING: ThreadSanitizer/ || /\n  (Previous )?([Aa]tomic )?([Rr]ead|[Ww]rite) of [^\n]*\n([^\n]*\n)?[^\n]*(sfpga|_fpga)/ ||
        (!/data race|heap-use-after-free/ && /sfpga|_fpga/)) printf "%s", $0
    }' "$file" >"$file.ours"
    mv "$file.ours" "$file"
    [[ -s $file ]] || rm "$file"
  done
}
