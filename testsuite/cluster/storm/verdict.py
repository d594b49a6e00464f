# SPDX-License-Identifier: GPL-2.0-or-later
"""Judges a storm by what the hardware logged and the jobs saw."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cluster import Cluster
from mayhem import FAULT_S, Fault

REGION_COUNTS = {"b1": 4, "b2": 3}
EXTERN_STEP = 0xfffffffc
# slurmctld saves its jobs every five seconds, and a busy machine takes its time.
REACH_S = 30
HARDWARE_ERRORS = r"emulated|out of service|did not|within \d+ s|temperature|the \w+ failed"
OUR_TIMEOUTS = r"sfpgad did not answer|were not ready within"


def rows_of(file: Path) -> list[list[str]]:
    return [line.split() for line in file.read_text().splitlines()]


def parts_of(node: str, unit: str) -> list[str]:
    """A board has its regions. A slot is the same from every node."""
    if unit.startswith("net"):
        return [unit]
    regions = [f"{unit}r{nth}" for nth in range(REGION_COUNTS.get(unit, 0))]
    return [f"{node} {part}" for part in (unit, *regions)]


def faults_in_the_hardwares_log(cluster: Cluster) -> Iterator[str]:
    lines = [(float(when), "", node, event, [unit])
             for when, node, unit, event, *_ in rows_of(cluster.folder / "events.log")]
    lines += [(float(when), run, node, event, units)
              for when, run, node, event, *units in rows_of(cluster.work / "storm.uses")]
    soiled_by: dict[str, str] = {}
    touched: dict[str, str] = {}
    for when, run, node, event, units in sorted(lines):
        for part in (part for unit in units for part in parts_of(node, unit)):
            if event == "begin":
                if soiled_by.get(part, run) != run:
                    yield f"{when} {run} got {part} with no scrub since {soiled_by[part]}"
                soiled_by[part] = run
                touched.pop(part, None)
            elif event == "end":
                if part in touched:
                    yield f"{when} {run} was still using {part} after its {touched[part]}"
            else:
                touched[part] = event
                if event == "scrub":
                    soiled_by.pop(part, None)


def faults_in_the_frames(cluster: Cluster) -> Iterator[str]:
    pairs = {tuple(pair) for file in (cluster.work / "heard").glob("*[0-9]")
             for pair in rows_of(file)}
    if not pairs:
        yield "no job heard a frame"
    yield from (f"{pair[0]} heard {pair[1]}" for pair in pairs if pair[0] != pair[1])


def faults(cluster: Cluster) -> list[str]:
    return [*(cluster.work / "storm.faults").read_text().splitlines(),
            *filter(re.compile("node out: (fpga|Prolog|Epilog)").match, cluster.chores),
            *faults_in_the_hardwares_log(cluster), *faults_in_the_frames(cluster)]


@dataclass(frozen=True)
class Loss:
    """A job that nobody cancelled, and that did not both run to its end and complete."""

    name: str
    cause: str
    detail: str


def endings(cluster: Cluster) -> dict[str, list[dict[str, str]]]:
    found = defaultdict(list)
    for line in (cluster.folder / "log/completions").read_text().splitlines():
        fields = dict(re.findall(r"(\w+)=(\S*)", line))
        found[fields["Name"]].append(fields)
    return found


def errors_of(cluster: Cluster, name: str) -> list[str]:
    file = cluster.work / "out" / name
    lines = file.read_text().splitlines() if file.exists() else []
    return [line for line in lines if "error" in line and "***" not in line]


def follows_a_killed_extern_step(cluster: Cluster, error: str, job_ids: list[str]) -> bool:
    taken = re.search(r"(node\d+): the job's FPGAs were taken back", error)
    killed = (cluster.work / "storm.blows").read_text().split()
    return taken is not None and any(f"{taken[1]}_{job}.{EXTERN_STEP}" in killed for job in job_ids)


def cause_of(cluster: Cluster, name: str, states: list[str], job_ids: list[str]) -> str:
    ours = [line for line in errors_of(cluster, name) if "fpga: " in line]
    job = cluster.jobs[name]
    # Nothing can be tried again for these, or it has been three times.
    is_final = job.form == "salloc" or job.how == "loading_step" or len(states) > 3
    if ours and is_final and re.search(HARDWARE_ERRORS, ours[-1]):
        return "our error" if re.search(OUR_TIMEOUTS, ours[-1]) else "hardware"
    # A refused salloc leaves no record either, and must not pass for a forgotten one.
    if not states and any(line.startswith("salloc") for line in ours):
        return "our error"
    if not states or states[-1] in ("PENDING", "REQUEUED"):
        return "forgotten"
    is_from_a_kill = ours and (is_final and "interrupted" in ours[-1]
                               or follows_a_killed_extern_step(cluster, ours[-1], job_ids))
    if ours and states[-1] == "FAILED" and not is_from_a_kill:
        return "our error"
    return "stuck" if name in cluster.stuck else "failed"


def ran_to_their_end(cluster: Cluster) -> set[str]:
    return set((cluster.work / "storm.done").read_text().split())


def losses(cluster: Cluster) -> Iterator[Loss]:
    done = ran_to_their_end(cluster)
    ended = endings(cluster)
    for name in cluster.submitted:
        states = [fields["JobState"] for fields in ended[name]]
        if name in cluster.cancelled or (name in done and "COMPLETED" in states):
            continue
        job = cluster.jobs[name]
        ids = sorted({fields["JobId"] for fields in ended[name] + ended[f"{name}.1"]})
        yield Loss(name, cause_of(cluster, name, states, ids),
                   f"{job.form} {job.how} {ids} {states} {errors_of(cluster, name)[-2:]}")


def places_of(cluster: Cluster, name: str) -> set[str]:
    """These are the nodes that the job has run on, and the pool if it has asked for that."""
    lists = [fields["NodeList"] for fields in endings(cluster)[name]]
    nodes = cluster.run("scontrol", "show", "hostnames", ",".join(lists)).stdout.split()
    return {*nodes, *["lab"] * (cluster.jobs[name].form == "pool")}


def unexplained(cluster: Cluster, lost: list[Loss], blows: list[tuple[float, str]],
                mended: list[tuple[float, Fault]]) -> Iterator[str]:
    """Only a blow to Slurm's own daemons or a fault may cost a job, and only one that was there."""
    for loss in lost:
        submitted = cluster.submitted[loss.name]
        last_seen = cluster.last_seen.get(loss.name, submitted)
        near = [kind for when, kind in blows if submitted - REACH_S < when < last_seen + REACH_S]
        is_near_slurms = any("sfpgad" not in kind for kind in near)
        broken = {fault.node for when, fault in mended if fault.kind != "drain"
                  and submitted - REACH_S < when < last_seen + FAULT_S + REACH_S}
        if not {"hardware": loss.cause == "hardware" and broken & places_of(cluster, loss.name),
                "our error": False, "failed": is_near_slurms,
                "forgotten": "kill slurmctld" in near or "take over" in near,
                # srun and salloc can wait for ever on a daemon that has been killed.
                "stuck": is_near_slurms and cluster.jobs[loss.name].how != "direct"}[loss.cause]:
            yield f"lost near {near}: {loss}"


def kinds_that_only_fail(cluster: Cluster, lost: list[Loss]) -> Iterator[str]:
    """In a short storm most jobs are near some blow, which must not excuse a whole kind of job."""
    def kinds(names: Iterable[str]) -> set[tuple[str, str]]:
        jobs = [cluster.jobs[name] for name in names]
        return {kind for job in jobs for kind in (("form", job.form), ("way", job.how))}

    failed = kinds(loss.name for loss in lost if loss.cause in ("failed", "stuck"))
    done = kinds(cluster.jobs.keys() & ran_to_their_end(cluster))
    yield from (f"no job of the {key} '{value}' ran to its end" for key, value in failed - done)


def harm_to(cluster: Cluster, lost: list[Loss]) -> dict[str, int]:
    """A hold or a drain loses no job here only because the storm's administrator undoes it."""
    def chores(kind: str) -> int:
        return sum(count for chore, count in cluster.chores.items() if chore.startswith(kind))

    return {"jobs were lost to blows": sum(loss.cause != "hardware" for loss in lost),
            "jobs were forgotten": sum(loss.cause == "forgotten" for loss in lost),
            "jobs failed or stuck": sum(loss.cause in ("failed", "stuck") for loss in lost),
            "jobs were held": chores("job held"), "nodes went out": chores("node out")}


def excess_over_stock(ours: dict[str, int], stock: dict[str, int]) -> Iterator[str]:
    """A kill meets different jobs in each cluster, so the counts may differ by chance."""
    for harm, own in ours.items():
        if own - stock[harm] > 2 * math.sqrt(own + stock[harm]):
            yield f"{own} {harm}, and {stock[harm]} with stock Slurm"


def growth_kib(readings_kib: list[int]) -> int:
    """Memory rises and falls with the work in hand, so the lowest readings are compared."""
    return min(readings_kib[-3:]) - min(readings_kib[:3])


def leaks(memory_kib: dict[str, list[int]]) -> Iterator[str]:
    """Stock slurmctld grows too, which excuses as much of ours, up to a quarter."""
    for daemon, readings in memory_kib.items():
        stocks = growth_kib(memory_kib.get(f"stock {daemon}", [0]))
        allowed = min(stocks, readings[0] / 4) + readings[0] / 20
        if not daemon.startswith("stock") and growth_kib(readings) > allowed:
            yield f"{daemon} has grown by {growth_kib(readings)} KiB, and stock Slurm by {stocks}"
