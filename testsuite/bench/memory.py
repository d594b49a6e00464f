# SPDX-License-Identifier: GPL-2.0-or-later
"""The memory that a large cluster takes in slurmctld."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from controller import BOARDS, REGIONS, large_sandbox, start_jobs
from results import Figure, at_most, interleave
from sandbox import Sandbox, run, wait_for

HEAP_METER = str(Path(__file__).parent.parent / "cluster/lib/heap-meter")


def resident_kib(cluster: Sandbox) -> int:
    """But for files, such as the plugins' code."""
    pid = int((cluster.folder / "run/slurmctld.pid").read_text())
    return int(re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def heap_kib(cluster: Sandbox) -> float:
    """The least of several readings, since a scheduler holds copies of every node while it runs."""
    readings = []
    for _ in range(10):
        time.sleep(0.3)
        readings.append(int(run(HEAP_METER, "read", str(cluster.folder))))
    return min(readings) / 1024


@contextmanager
def round_of_jobs(nodes: int, options: str = "") -> Iterator[Callable[[], tuple[float, float]]]:
    """Each call gives every node a job, and returns the KiB in use and resident after them."""
    with large_sandbox(nodes, options) as cluster:
        # What a thread's cache holds would count as in use.
        run(HEAP_METER, "start", str(cluster.folder), "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")

        def run_round() -> tuple[float, float]:
            start_jobs(cluster, nodes, BOARDS * REGIONS)
            cluster.as_root("scancel", "--partition=fpga")
            wait_for("Slurm to forget the jobs", lambda: cluster.count_jobs("--states=all") == 0)
            if not cluster.is_stock:
                # A channel is withheld until its node says that it is down, and these say nothing.
                cluster.as_root("scontrol", "update", f"NodeName=node[1-{nodes}]",
                                'Extra={"fpga":{"version":1}}')
            return heap_kib(cluster), resident_kib(cluster)

        yield run_round


def measure(is_quick: bool) -> Iterator[Figure]:
    """The memory of slurmctld, against plain GRES with the same units"""
    nodes, rounds = (4, 1) if is_quick else (1000, 10)
    with round_of_jobs(nodes) as ours, round_of_jobs(nodes, "--stock") as plain:
        # The first round makes both take what they keep for a node that has had a job.
        samples = interleave(1 + rounds, ours, plain)
    for index, kind in enumerate(("Heap in use", "Resident memory")):
        sizes = [(mine[index], other[index]) for mine, other in samples]
        yield Figure(f"{kind} for each of {nodes} nodes", "plain GRES", "KiB",
                     [(mine / nodes, other / nodes) for mine, other in sizes], at_most(10),
                     is_difference=True)
        # Flat is taken to be less than 0.1 KiB for each job.
        yield Figure(f"{kind}, growth over {rounds * nodes} more jobs", "plain GRES", "KiB",
                     [(sizes[-1][0] - sizes[0][0], sizes[-1][1] - sizes[0][1])],
                     at_most(rounds * nodes / 10), is_difference=True)
