# SPDX-License-Identifier: GPL-2.0-or-later
"""How many loads the placement spares, and what that costs the jobs in waiting."""

import random
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from results import Figure, at_most, percentile
from sandbox import Sandbox, sandbox
from workload import DESIGNS


@dataclass(frozen=True)
class Run:
    loads: int
    waits_s: list[float]
    board_waits_s: list[float]


def zipf_streams(seed: int, designs: int, streams: int, length: int) -> list[list[str]]:
    dice = random.Random(seed)
    weights = [1 / rank for rank in range(1, designs + 1)]
    return [dice.choices(DESIGNS[:designs], weights, k=length) for _ in range(streams)]


def run_job(cluster: Sandbox, length_s: float, *request: str) -> float:
    """Gives the seconds from its submission to its first line, which include any load."""
    submitted = time.time()
    printed = cluster.srun(*request, "bash", "-c", f"echo ${{EPOCHREALTIME/,/.}}; sleep {length_s}")
    return float(printed) - submitted


def run_streams(cluster: Sandbox, streams: Sequence[list[str]], length_s: float,
                boards: int = 0) -> Run:
    """Each stream runs its next job when its last has ended. Jobs for `boards` come in between."""
    def run_stream(designs: list[str]) -> list[float]:
        return [run_job(cluster, length_s, "--gres=fpga:tenant:1", cluster.design_option(design))
                for design in designs]

    board_waits = []
    with ThreadPoolExecutor(len(streams)) as pool:
        running = [pool.submit(run_stream, designs) for designs in streams]
        while boards and not all(stream.done() for stream in running):
            time.sleep(2 * length_s)
            board_waits.append(run_job(cluster, length_s, f"--gres=fpga:board:{boards}"))
        waits = [wait for stream in running for wait in stream.result()]
    return Run(cluster.count_loads(), waits, board_waits)


def measure(is_quick: bool) -> Iterator[Figure]:
    """5 streams of jobs with 16 designs on 4 boards of 4 regions, against loading each time"""
    node = "--nodes 1 --boards 4 --regions 4 --load-ms 200"
    length = 2 if is_quick else 40

    def compare(seed: int, length_s: float, boards: int) -> tuple[Run, Run]:
        streams = zipf_streams(seed, 16, 5, length)
        with sandbox(node) as ours:
            mine = run_streams(ours, streams, length_s, boards)
        with sandbox(f"{node} --keep-design 0", ["SwitchParameters=fpga_placement=pack"]) as other:
            return mine, run_streams(other, streams, length_s, boards)

    for boards in [0] if is_quick else [0, 1, 2]:
        runs = [compare(seed, 0.2, boards) for seed in range(1 if is_quick else 3)]
        whose = f"a job for board:{boards}" if boards else "such a job"
        yield Figure(f"Loads of {5 * length} jobs" + (f" beside {whose}" if boards else ""),
                     "no reuse", "loads",
                     [(mine.loads, other.loads) for mine, other in runs],
                     None if boards else at_most(0.4))
        waits = [(mine.board_waits_s, other.board_waits_s) if boards
                 else (mine.waits_s, other.waits_s) for mine, other in runs]
        yield Figure(f"Mean wait of {whose}", "no reuse", "s",
                     [(statistics.mean(mine), statistics.mean(other)) for mine, other in waits])
        yield Figure(f"95th-percentile wait of {whose}", "no reuse", "s",
                     [(percentile(mine, 95), percentile(other, 95)) for mine, other in waits])


def measure_affinity(is_quick: bool) -> Iterator[Figure]:
    """12 designs on 4 nodes of 4 regions, against the same without the select plugin"""
    nodes = "--nodes 4 --boards 1 --regions 4 --load-ms 200"
    length = 2 if is_quick else 50

    def compare(seed: int, length_s: float) -> tuple[int, int]:
        streams = zipf_streams(seed, 12, 4, length)
        with sandbox(nodes) as ours:
            loads = run_streams(ours, streams, length_s).loads
            plugins = ours.plugin_folders()[1:]
        with sandbox(nodes, [f"PluginDir={':'.join(plugins)}"]) as unled:
            return loads, run_streams(unled, streams, length_s).loads

    for length_s in [0] if is_quick else [1, 0]:
        yield Figure(f"Loads of {4 * length} jobs of {length_s} s", "no select plugin", "loads",
                     [compare(seed, length_s) for seed in range(1 if is_quick else 3)],
                     at_most(0.5))
