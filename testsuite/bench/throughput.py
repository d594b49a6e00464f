# SPDX-License-Identifier: GPL-2.0-or-later
"""How much work the same boards get through."""

import random
from collections.abc import Iterator
from dataclasses import replace

from results import Figure, at_least, at_most, interleave
from sandbox import sandbox
from workload import DESIGNS, Job, run_jobs, run_side_by_side


def measure_empty_jobs(is_quick: bool) -> Iterator[Figure]:
    """Empty whole-board jobs, against plain GRES with our PrologFlags and no Prolog or Epilog"""
    jobs = [Job("board")] * (4 if is_quick else 500)
    boards = "--nodes 2 --boards 2 --regions 0"
    # Without an extern step, Slurm leaves a board idle until its next tick, which would flatter us.
    settings = ["Prolog=", "Epilog=", "PrologFlags=Contain,DeferBatch"]
    with sandbox(boards) as ours, sandbox(f"{boards} --stock", settings) as plain:
        pairs = interleave(1 if is_quick else 3, lambda: run_jobs(ours, jobs),
                           lambda: run_jobs(plain, jobs))
    yield Figure(f"{len(jobs)} empty jobs", "plain GRES with Contain", "s", pairs, at_most(1.3))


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
            pairs.append((count * 3600 / shared, count * 3600 / whole))
    yield Figure("80% region and 20% board jobs", "a board each", "jobs/h", pairs,
                 at_least(2.4))
