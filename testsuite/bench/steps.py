# SPDX-License-Identifier: GPL-2.0-or-later
"""What a step and a submission cost."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from results import Figure, at_most, interleave
from sandbox import USER, BenchError, Sandbox, sandbox

# For each line that it is sent, it runs a step and answers with the microseconds that took.
SCRIPT = """#!/bin/bash
while read -r _; do
  began=${EPOCHREALTIME/[.,]/}
  srun true </dev/null || exit
  echo $((${EPOCHREALTIME/[.,]/} - began))
done
"""
WARM_UP_STEPS = 3
# Slurm waits for the kernel as it fills a step's cgroups, so a single step's time says little.
PAIRS = 601
CASES = [
    ("a region", "--gres=fpga:tenant:1", "design1", at_most(1.05)),
    ("a board that it loads itself", "--gres=fpga:board:1", None, at_most(1.05)),
    ("no FPGA", "--ntasks=1", None, at_most(1.01)),
]


@contextmanager
def step_timer(cluster: Sandbox, *request: str) -> Iterator[Callable[[], float]]:
    script = cluster.work / "steps"
    script.write_text(SCRIPT)
    script.chmod(0o755)
    with subprocess.Popen(["salloc", "--quiet", *request, str(script)], env=cluster.env,
                          cwd=cluster.work, user=USER, group=USER, extra_groups=[], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1,
                          start_new_session=True) as job:
        def milliseconds() -> float:
            assert job.stdin and job.stdout
            job.stdin.write("\n")
            answer = job.stdout.readline()
            if not answer:
                raise BenchError("a step failed")
            return int(answer) / 1000

        for _ in range(WARM_UP_STEPS):
            milliseconds()
        yield milliseconds


def time_submission(cluster: Sandbox) -> float:
    began = time.perf_counter()
    cluster.submit("--hold", "--wrap=true")
    return (time.perf_counter() - began) * 1000


def measure(is_quick: bool) -> Iterator[Figure]:
    """`srun true` inside a job, and `sbatch`, against stock Slurm"""
    with sandbox("--nodes 1") as ours, sandbox("--nodes 1 --stock") as stock:
        for name, request, design, target in CASES:
            loading = [ours.design_option(design)] if design else []
            with step_timer(ours, request, *loading) as our_step, \
                    step_timer(stock, request) as stock_step:
                pairs = interleave(2 if is_quick else PAIRS, our_step, stock_step)
            yield Figure(f"srun true in a job with {name}", "stock", "ms", pairs, target)
        pairs = interleave(2 if is_quick else PAIRS, lambda: time_submission(ours),
                           lambda: time_submission(stock))
        yield Figure("sbatch of a job with no FPGA", "stock", "ms", pairs, at_most(1.01))
