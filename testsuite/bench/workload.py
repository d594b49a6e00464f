# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a list of batch jobs, and tells when the last ended by its own clock."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sandbox import BenchError, Sandbox, wait_for

DESIGNS = [f"design{rank}" for rank in range(1, 17)]
SCRIPT = """#!/bin/bash
[[ $2 == 0 ]] || sleep "$2"
echo "$1 ${EPOCHREALTIME/,/.}" >>times
"""


@dataclass(frozen=True)
class Job:
    gres_type: str
    design: str | None = None
    length_s: float = 0


def run_jobs(cluster: Sandbox, jobs: Sequence[Job]) -> float:
    """Gives the seconds from the first submission to the last script's end."""
    (cluster.work / "job").write_text(SCRIPT)
    times = cluster.work / "times"
    times.unlink(missing_ok=True)
    times.touch()
    times.chmod(0o666)
    began = time.time()
    for index, job in enumerate(jobs):
        cluster.submit(f"--gres=fpga:{job.gres_type}:1", "--time=1",
                       *([cluster.design_option(job.design)] if job.design else []),
                       "job", str(index), f"{job.length_s:g}")
    # Seldom, since squeue takes CPU time from the jobs.
    wait_for("the jobs to end", lambda: cluster.count_jobs() == 0, interval_s=2)
    rows = [line.split() for line in times.read_text().splitlines()]
    if sorted(int(row[0]) for row in rows) != list(range(len(jobs))):
        raise BenchError(f"{len(rows)} scripts of {len(jobs)} jobs ran to their end")
    return max(float(end) for _, end in rows) - began


def run_side_by_side(*runs: tuple[Sandbox, Sequence[Job]]) -> list[float]:
    """For jobs that mostly sleep."""
    pool = ThreadPoolExecutor(len(runs))
    try:
        return list(pool.map(run_jobs, *zip(*runs)))
    finally:
        pool.shutdown(wait=False)  # After an interrupt, they end with their sandboxes.
