# SPDX-License-Identifier: GPL-2.0-or-later
"""How much work the same boards get through."""

import random
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from results import Figure, Target, at_least, at_most, interleave, percentile
from sandbox import Sandbox, sandbox
from workload import Job, Outcome, run_jobs, run_side_by_side

DESIGNS = [f"design{rank}" for rank in range(1, 17)]
REGIONS = 16
# The regions start blank, so each design's first job loads it under any placement.
WARM_UP_S = 40
# Without an extern step, Slurm leaves a board idle until its next tick, which flatters us.
EMPTY_JOB_BASELINES: list[tuple[str, list[str], Target | None]] = [
    ("plain GRES", [], at_most(1.15)),
    ("plain GRES with Contain", ["PrologFlags=Contain,DeferBatch"], None),
]


def measure_empty_jobs(is_quick: bool) -> Iterator[Figure]:
    """Empty whole-board jobs, against plain GRES with no Prolog or Epilog"""
    jobs = [Job("board")] * (4 if is_quick else 500)
    boards = "--nodes 2 --boards 2 --regions 0"
    with sandbox(boards) as ours:
        for baseline, settings, target in EMPTY_JOB_BASELINES:
            with sandbox(f"{boards} --stock", ["Prolog=", "Epilog=", *settings]) as plain:
                pairs = interleave(1 if is_quick else 3, lambda: run_jobs(ours, jobs).total_s,
                                   lambda: run_jobs(plain, jobs).total_s)
            yield Figure(f"{len(jobs)} empty jobs", baseline, "s", pairs, target)


def measure_sharing(is_quick: bool) -> Iterator[Figure]:
    """Jobs of a region or a board, against stock Slurm that gives each a board"""
    count, length_s = (5, 0.1) if is_quick else (200, 10)
    boards = f"--nodes {1 if is_quick else 4} --boards 2 --load-ms 200"
    pairs = []
    with sandbox(f"{boards} --regions 4") as ours, \
            sandbox(f"{boards} --regions 0 --stock") as stock:
        for seed in range(1 if is_quick else 3):
            jobs = [Job("tenant" if index % 5 else "board", DESIGNS[index % len(DESIGNS)], length_s)
                    for index in range(count)]
            random.Random(seed).shuffle(jobs)
            shared, whole = run_side_by_side(
                (ours, jobs), (stock, [replace(job, gres_type="board") for job in jobs]))
            pairs.append((count * 3600 / shared.total_s, count * 3600 / whole.total_s))
    yield Figure("80% region and 20% board jobs", "a board each", "jobs/h", pairs, at_least(2))


def zipf_jobs(seed: int, count: int, length_s: float, per_second: float | None) -> list[Job]:
    """They arrive at random, at that mean rate, or else all at once."""
    dice = random.Random(seed)
    weights = [1 / rank for rank in range(1, len(DESIGNS) + 1)]
    arrivals = sorted(dice.uniform(0, count / per_second) if per_second else 0
                      for _ in range(count))
    return [Job("tenant", design, length_s, arrival)
            for design, arrival in zip(dice.choices(DESIGNS, weights, k=count), arrivals)]


def run_placements(boards: int, placements: Sequence[str], jobs: list[Job]) -> list[Outcome]:
    """An outcome for each placement, and a last one with no design kept."""
    node = f"--nodes 1 --boards {boards} --regions {REGIONS // boards} --load-ms 200"
    with ExitStack() as stack:
        clusters = [sandbox(node, [f"SwitchParameters=fpga_placement={placement}"])
                    for placement in placements] + [sandbox(f"{node} --keep-design 0")]
        outcomes = run_side_by_side(*((stack.enter_context(each), jobs) for each in clusters))
    return outcomes


def measure_reuse(is_quick: bool) -> Iterator[Figure]:
    """16 designs on 16 regions, against loading every time"""
    # Shorter jobs come so fast that three sandboxes use up two cores, and the load is not 30%.
    count, length_s = (4, 0.1) if is_quick else (300, 4.0)
    light = 0.3 * REGIONS / length_s
    cases = [(4, ["hybrid", "delay"], light), (1, ["hybrid"], light), (4, ["hybrid"], None)]
    for boards, placements, rate in cases[:1] if is_quick else cases:
        runs = [run_placements(boards, placements, zipf_jobs(seed, count, length_s, rate))
                for seed in range(1 if is_quick else 3)]
        for index, placement in enumerate(placements):
            case = f"{placement}, {boards}x{REGIONS // boards}, {'30%' if rate else 'full queue'}"
            has_target = rate and placement == "hybrid"
            counts = [("Loads from blank", 0), ("Loads once warm", 0 if is_quick else WARM_UP_S)]
            for name, since_s in counts if rate else counts[:1]:
                yield Figure(f"{name}: {case}", "no reuse", "loads",
                             [(run[index].loads_after(since_s), run[-1].loads_after(since_s))
                              for run in runs], at_most(0.4) if has_target else None)
            yield Figure(f"95th-percentile wait: {case}", "no reuse", "s",
                         [(percentile(run[index].waits_s, 95), percentile(run[-1].waits_s, 95))
                          for run in runs], at_most(1) if has_target else None)


def loads_of_streams(cluster: Sandbox, streams: list[list[str]], command: str) -> int:
    """Each stream runs its next job when its last has ended."""
    def run_stream(designs: list[str]) -> None:
        for design in designs:
            cluster.srun("--gres=fpga:tenant:1", cluster.design_option(design), *command.split())

    before = len(cluster.load_times())
    with ThreadPoolExecutor(len(streams)) as pool:
        list(pool.map(run_stream, streams))
    return len(cluster.load_times()) - before


def compare_streams(length: int, seed: int, command: str) -> tuple[int, int]:
    nodes = "--nodes 4 --boards 1 --regions 4 --load-ms 200"
    dice = random.Random(seed)
    weights = [1 / rank for rank in range(1, 13)]
    streams = [dice.choices(DESIGNS[:12], weights, k=length) for _ in range(4)]
    with sandbox(nodes) as ours:
        loads = loads_of_streams(ours, streams, command)
        plugins = ours.plugin_folders()[1:]
    with sandbox(nodes, [f"PluginDir={':'.join(plugins)}"]) as unled:
        return loads, loads_of_streams(unled, streams, command)


def measure_affinity(is_quick: bool) -> Iterator[Figure]:
    """12 designs on 4 nodes of 4 regions, against the same without the select plugin"""
    length = 2 if is_quick else 50
    for command in ["true"] if is_quick else ["sleep 1", "true"]:
        pairs = [compare_streams(length, seed, command) for seed in range(1 if is_quick else 3)]
        yield Figure(f"Loads of {4 * length} jobs of {command}", "no select plugin", "loads", pairs,
                     at_most(0.5))
