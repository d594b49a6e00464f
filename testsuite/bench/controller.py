# SPDX-License-Identifier: GPL-2.0-or-later
"""What a large cluster costs slurmctld. Its nodes run no slurmd, so their jobs never end."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from results import Figure, at_most, interleave
from sandbox import BenchError, Sandbox, sandbox, wait_for

BOARDS, REGIONS = 4, 8
# Each backfill cycle tests as many jobs, and the next is far enough off to be stopped.
SCHEDULER = ("SchedulerParameters=defer,sched_interval=1,bf_interval=5,bf_max_time=3600,"
             "bf_max_job_test=50,bf_continue,bf_licenses")


def large_sandbox(nodes: int, options: str = "") -> AbstractContextManager[Sandbox]:
    return sandbox(f"--no-slurmd --nodes {nodes} --boards {BOARDS} --regions {REGIONS} "
                   f"--channels 8192 {options}",
                   [SCHEDULER, "MaxJobCount=50000", "MaxArraySize=10000", "MinJobAge=2"])


def start_jobs(cluster: Sandbox, count: int, units: int, gres_type: str = "tenant") -> None:
    cluster.submit(f"--array=1-{count}", f"--gres=fpga:{gres_type}:{units}", "--time=600",
                   cluster.design_option("design1"), "--wrap=true")
    wait_for("the jobs to start", lambda: cluster.count_jobs("--states=pending") == 0)


def queue_jobs(cluster: Sandbox, count: int) -> None:
    """One by one, since the pending tasks of an array are a single job to the scheduler."""
    def submit(index: int) -> None:
        cluster.submit(f"--gres=fpga:{'tenant' if index % 5 else 'board'}:1",
                       f"--time={10 + index % 50}", "--wrap=true")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(submit, range(count)))


def read_sdiag(cluster: Sandbox) -> dict[str, int]:
    """Keys are like `Main Total cycles`. Times are in microseconds."""
    counters, section = {}, ""
    for line in cluster.as_root("sdiag").splitlines():
        if line and not line.startswith("\t"):
            section = line.split()[0]
        elif found := re.fullmatch(r"\t([^:]+):\s+(\d+)", line):
            counters[f"{section} {found[1]}"] = int(found[2])
    return counters


def time_cycles(cluster: Sandbox) -> tuple[float, float]:
    """Milliseconds for a main and a backfill cycle. Between calls its schedulers rest."""
    counters: dict[str, int] = {}

    def both_have_run() -> bool:
        counters.update(read_sdiag(cluster))
        return counters["Main Total cycles"] > 0 and counters["Backfilling Total cycles"] > 0

    cluster.set_partition("UP")
    cluster.as_root("sdiag", "--reset")
    wait_for("the schedulers", both_have_run, interval_s=0.5)
    cluster.set_partition("DOWN")
    return counters["Main Mean cycle"] / 1000, counters["Backfilling Last cycle"] / 1000


def measure_cycles(is_quick: bool) -> Iterator[Figure]:
    """The schedulers' cycles on a full cluster, against plain GRES with the same units"""
    nodes, pending = (4, 10) if is_quick else (1000, 10000)
    with large_sandbox(nodes) as ours, large_sandbox(nodes, "--stock") as plain:
        # Two jobs fill each node. With plain GRES, regions leave their board free.
        start_jobs(ours, 2 * nodes, BOARDS * REGIONS // 2)
        start_jobs(plain, nodes, BOARDS * REGIONS)
        start_jobs(plain, nodes, BOARDS, "board")
        for cluster in ours, plain:
            cluster.set_partition("DOWN")
            queue_jobs(cluster, pending)
        pairs = interleave(1 if is_quick else 10, lambda: time_cycles(ours),
                           lambda: time_cycles(plain))
        if any(cluster.count_jobs("--states=pending") != pending for cluster in (ours, plain)):
            raise BenchError("jobs left the queue of a full cluster")
    for index, (scheduler, target) in enumerate((("Main", 1.5), ("Backfill", 1))):
        yield Figure(f"{scheduler} cycle, {nodes} nodes, {pending} pending", "plain GRES", "ms",
                     [(mine[index], other[index]) for mine, other in pairs], at_most(target))
