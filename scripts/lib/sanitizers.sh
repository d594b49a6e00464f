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

# TSan knows one table of descriptors, and in a thread with its own it would write its reports into
# sfpgad's connections. It also gives each child a thread, beside which setns() fails.
calls_for_tsan() {
  cat <<END
#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>
__attribute__((weak)) int unshare(int flags) { return flags == CLONE_FILES ? -1 : syscall(SYS_unshare, flags); }
__attribute__((weak)) int setns(int fd, int type) { return unshare(CLONE_FS) ?: syscall(SYS_setns, fd, type); }
END
}

# GCC 12's ASan leaves its allocator's locks as they are in a child, and slurmstepd forks while
# its threads start. So a program waits a little for its other threads to sleep before it forks.
calls_for_asan() {
  cat <<'END'
#include <glob.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>
static int busy_threads(void) {
  int busy = 0;
  glob_t threads = {0};
  glob("/proc/self/task/*/stat", 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; ++i) {
    char state;
    FILE *file = fopen(threads.gl_pathv[i], "re");
    if (file == NULL) continue;
    busy += fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && (state == 'R' || state == 'D');
    fclose(file);
  }
  globfree(&threads);
  return busy;
}
static void await_other_threads(void) {
  for (int tries = 0; tries < 500 && busy_threads() > 1; ++tries) usleep(1000);
}
__attribute__((constructor)) static void guard_forks(void) {
  extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
  int is_program = getauxval(AT_PHDR) == (unsigned long)&__ehdr_start + __ehdr_start.e_phoff;
  if (is_program) pthread_atfork(await_other_threads, NULL, NULL);
}
END
}

# compile_options NAME OPTIONS TOOL...: sets SANITIZER_LDFLAGS. The options are compiled in, since
# Slurm starts its helpers with an environment of its own. Process ids repeat from one sandbox to the
# next, so a report's name gets letters too. They come from the stack's random address, because the
# C library is not ready that early.
compile_options() {
  local object=$CACHE/sanitizer-options-${1%,*}.o tool
  install --directory --mode 1777 "$SANITIZER_REPORTS"
  {
    cat <<END
static const char *options(void) {
  static char text[] = "$2:log_path=$SANITIZER_REPORTS/xxxxxxxx";
  unsigned long random = (unsigned long)__builtin_frame_address(0) / 16;
  for (char *letter = text + sizeof text - 9; *letter != 0; random /= 26) *letter++ = 'a' + random % 26;
  return text;
}
END
    if [[ $1 == thread ]]; then calls_for_tsan; else calls_for_asan; fi
    for tool in "${@:3}"; do
      echo "__attribute__((weak)) const char *__${tool}_default_options(void) { return options(); }"
    done
  } | gcc -x c -fPIC -c -o "$object" - || die "cannot compile the sanitizers' options"
  # ASan can follow a plugin's exceptions only if libstdc++ is there when it starts.
  SANITIZER_LDFLAGS="-fsanitize=$1 -Wl,$object,--push-state,--no-as-needed,-lstdc++,--pop-state"
}

# Leaks are not looked for: Slurm frees little when it exits.
provide_sanitizers() {
  compile_options address,undefined \
    detect_leaks=0:detect_odr_violation=0:verify_asan_link_order=0:print_stacktrace=1 asan ubsan
  SANITIZER_CXXFLAGS='-Og -g1 -fsanitize=address,undefined -D_GLIBCXX_ASSERTIONS'
}

# Slurm's daemons fork while they have threads, and leave threads unjoined. What Slurm does in the C
# library is reported too, so no report may change a program's exit code.
provide_thread_sanitizer() {
  compile_options thread \
    exitcode=0:die_after_fork=0:report_thread_leaks=0:atexit_sleep_ms=0:report_signal_unsafe=0 tsan
  SANITIZER_CXXFLAGS='-Og -g1 -fsanitize=thread'
}

# slurmctld raises its stack's limit to the hard one. With none at all, TSan executes a new program
# again by its name, and slurmctld starts its scripts by a descriptor that is closed by then.
limit_stack_for_tsan() { ulimit -s 8192; }

# Keeps of TSan's reports those with a stack that has our code within its two innermost frames.
# Slurm's federation takes its locks in both orders, and such a cycle can pass through any mutex. The
# last release, whose frames have no source, is not instrumented, so its atomics look like races.
drop_slurms_own_races() {
  local file
  for file in "$SANITIZER_REPORTS"/*; do
    [[ -e $file ]] || continue
    awk -v RS='==================\n' '{
      stacks = $0
      gsub(/\n  (Location is|Mutex M[0-9]+ \(|Thread T|As if)[^\n]*(\n    #[^\n]*)*/, "", stacks)
      if (stacks ~ /#1 fed_mgr_/) next
      gsub(/\n    #[^\n]* <null> [^\n]*/, "", stacks)
      if (stacks ~ /\n    #[01] [^\n]*(sfpga|_fpga)/) printf "%s", $0
    }' "$file" >"$file.ours"
    mv "$file.ours" "$file"
    [[ -s $file ]] || rm "$file"
  done
}
