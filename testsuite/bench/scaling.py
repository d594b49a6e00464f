# SPDX-License-Identifier: GPL-2.0-or-later
"""How slurmctld's costs grow with the nodes and with the jobs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from controller import BOARDS, REGIONS, large_sandbox, queue_jobs, time_cycles
from memory import resident_kib
from results import Figure, at_most, interleave
from sandbox import Sandbox, wait_for


@contextmanager
def full_cluster(nodes: int, running: int, pending: int) -> Iterator[Sandbox]:
    with large_sandbox(nodes) as cluster:
        cluster.submit(f"--array=1-{running}", f"--nodes={nodes // running}", "--time=600",
                       f"--gres=fpga:tenant:{BOARDS * REGIONS}", cluster.design_option("design1"),
                       "--wrap=true")
        wait_for("the jobs to start", lambda: cluster.count_jobs("--states=pending") == 0)
        cluster.set_partition("DOWN")
        queue_jobs(cluster, pending)
        yield cluster


def time_rebuild(cluster: Sandbox) -> float:
    def logged() -> list[str]:
        return re.findall(r"took stock of \d+ jobs in ([\d.]+) ms", cluster.controller_log())

    before = len(logged())
    cluster.restart_controller()
    wait_for("the rebuild", lambda: len(logged()) > before)
    return float(logged()[-1])


def compare(large: Sandbox, small: Sandbox, count: int) -> list[list[tuple[float, float]]]:
    """Restarts come last, since Slurm then schedules nothing on nodes that have no slurmd."""
    cycles = interleave(count, partial(time_cycles, large), partial(time_cycles, small))
    return [*([(mine[index], other[index]) for mine, other in cycles] for index in (0, 1)),
            [(resident_kib(large) / 1024, resident_kib(small) / 1024)],
            interleave(count, partial(time_rebuild, large), partial(time_rebuild, small))]


def measure(is_quick: bool) -> Iterator[Figure]:
    """A full cluster with ten times the nodes, or the jobs, against one with a tenth"""
    nodes, running, pending = (10, 1, 1) if is_quick else (1000, 100, 1000)
    larger = {f"{10 * nodes} nodes": (10 * nodes, running, pending),
              f"{10 * (running + pending)} jobs": (nodes, 10 * running, 10 * pending)}
    costs = [("Main cycle", "ms"), ("Backfill cycle", "ms"), ("Resident memory", "MiB"),
             ("Rebuild after a restart", "ms")]
    for name, size in larger.items():
        with full_cluster(nodes, running, pending) as small, full_cluster(*size) as large:
            measured = compare(large, small, 1 if is_quick else 5)
        for (cost, unit), pairs in zip(costs, measured):
            yield Figure(f"{cost}, {name}", "a tenth of them", unit, pairs, at_most(10))
