# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a storm in a sandbox that storm.bats has made, and in step with it in a stock one."""

import argparse
import math
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import verdict
from cluster import PATIENCE_S, Cluster
from mayhem import BLOWS, FAULT_S, LOCAL_BLOWS, Blow, Fault, draw_fault
from plan import draw_jobs, opening_jobs

# A storm of so many jobs spares its last node, and after this share of them slurmctld too, so that
# their memory can be watched.
LONG_STORM = 2000
SPARED_FROM = 0.6
WATCHED_FROM = 0.7


class Storm:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.dice = random.Random(options.seed)
        self.jobs = draw_jobs(options.jobs, self.dice)
        self.nodes = [f"node{nth}" for nth, _ in enumerate(options.sandboxes[0].glob("spool/*"), 1)]
        self.opening = opening_jobs(len(self.nodes))
        self.clusters = [Cluster(folder, [*self.opening, *self.jobs])
                         for folder in options.sandboxes]
        self.ours = self.clusters[0]
        self.is_long = options.jobs >= LONG_STORM
        self.blows: list[tuple[float, str]] = []
        self.mended: list[tuple[float, Fault]] = []
        self.memory: defaultdict[str, list[int]] = defaultdict(list)
        self.heaps: defaultdict[str, list[int]] = defaultdict(list)
        self.is_submitting = True
        self.nudged = time.time()
        self.is_over = threading.Event()
        self.threads = ThreadPoolExecutor(64)
        self.one_at_a_time = ThreadPoolExecutor(1)
        self.tasks: list[Future[None]] = []

    def in_each(self, act: Callable[[Cluster], None]) -> None:
        list(self.threads.map(act, self.clusters))

    def tend(self, cluster: Cluster) -> None:
        while not self.is_over.wait(0.5):
            cluster.tend()

    def strike(self, blow: Blow) -> None:
        time.sleep(blow.choice)
        began = time.time()
        with (self.ours.work / "storm.blows").open("a") as log:
            print(f"{began:.3f} {blow.kind} {blow.node}", file=log)
        self.blows.append((began, blow.kind))
        self.in_each(blow.strike)
        # slurmctld may have been killed before it saved an `sfpga resume`.
        for when, fault in self.mended if blow.kind == "kill slurmctld" else []:
            if when > began - verdict.REACH_S and fault.kind == "drain":
                fault.end(self.ours)

    def suffer(self, fault: Fault) -> None:
        fault.begin(self.ours)
        time.sleep(FAULT_S)
        self.mended.append((time.time(), fault))
        fault.end(self.ours)

    def await_backlog(self, most: int) -> None:
        began = time.time()
        while any(cluster.backlog() > most or (most == 0 and cluster.sallocs)
                  for cluster in self.clusters):
            for task in [task for task in self.tasks if task.done()]:
                self.tasks.remove(task)
                task.result()
            if time.time() - began > 5 * PATIENCE_S:
                raise TimeoutError(f"the queue stands: {[each.queue for each in self.clusters]}")
            if time.time() - self.nudged > 20:
                self.nudged = time.time()
                self.tasks.append(self.one_at_a_time.submit(self.nudge))
            time.sleep(0.05)

    def nudge(self) -> None:
        """Slurm finds a job that a kill has ended only when its node registers again."""
        self.ours.run("sfpga", "health")
        spared = self.nodes[-1:] if self.is_long and self.is_submitting else []
        for cluster in self.clusters:
            for node in cluster.nodes_of_overdue_jobs().difference(spared):
                cluster.sandbox("restart", node)

    def read_memory(self) -> None:
        daemons = ["slurmctld", f"slurmd-{self.nodes[-1]}", f"sfpgad-{self.nodes[-1]}"]
        for cluster in self.clusters:
            for daemon in daemons[:2] if cluster.is_stock else daemons:
                self.memory["stock " * cluster.is_stock + daemon].append(cluster.memory_kib(daemon))

    def watch_heaps(self, ends_a_span: bool) -> None:
        """Slurm frees ended jobs once a minute, so a span counts by its lowest reading."""
        for cluster in self.clusters:
            name = "stock " * cluster.is_stock + "slurmctld's heap"
            self.heaps[name].append(cluster.heap_kib())
            if ends_a_span:
                self.memory[name].append(min(self.heaps.pop(name)))

    def open_with_a_preemption(self, cluster: Cluster) -> None:
        """The others are left to chance, and a short storm may have none."""
        victim, preemptor = self.opening
        cluster.submit(victim)
        cluster.insist("test", "-e", f"locks/{victim.name}")
        cluster.submit(preemptor)
        cluster.await_a_preemption()

    def take_turn(self, turn: int) -> None:
        def due(total: int) -> range:
            return range(turn * total // len(self.jobs), (turn + 1) * total // len(self.jobs))

        self.await_backlog(8 * len(self.nodes))
        self.in_each(lambda cluster: cluster.submit(self.jobs[turn]))
        if turn % 8 == 0:
            order, choice = "requeue" if turn % 16 else "cancel", self.dice.random()
            self.in_each(lambda cluster: cluster.disturb(order, choice))
        spares = self.is_long and turn >= SPARED_FROM * len(self.jobs)
        if self.is_long and turn == math.ceil(SPARED_FROM * len(self.jobs)):
            self.one_at_a_time.submit(self.in_each, Cluster.start_heap_meter).result()
        for number in due(self.options.restarts):
            kinds = LOCAL_BLOWS if spares else BLOWS
            node = self.dice.choice(self.nodes[:-1] if self.is_long else self.nodes)
            # Slurm stands still for half a minute when its backup hands control back.
            kind = "take over" if number % 100 == 50 and not spares else kinds[number % len(kinds)]
            blow = Blow(kind, node, self.dice.random())
            self.tasks.append(self.one_at_a_time.submit(self.strike, blow))
        for number in due(self.options.faults):
            fault = draw_fault(number, self.nodes, self.dice)
            self.tasks.append(self.threads.submit(self.suffer, fault))
        if spares and turn >= WATCHED_FROM * len(self.jobs):
            self.watch_heaps(ends_a_span=bool(due(40)))
            if due(40):
                self.read_memory()

    def rage(self) -> None:
        tenders = [self.threads.submit(self.tend, cluster) for cluster in self.clusters]
        try:
            self.in_each(self.open_with_a_preemption)
            for turn in range(len(self.jobs)):
                self.take_turn(turn)
                for tender in tenders:
                    if tender.done():
                        tender.result()
            self.is_submitting = False
            for task in self.tasks:
                task.result()
            for cluster in self.clusters:
                cluster.tend()
            self.await_backlog(0)
            for task in self.tasks:
                task.result()
        finally:
            self.is_over.set()

    def report(self) -> list[str]:
        """Prints the figures, and gives what is wrong."""
        print(f"seed {self.options.seed}: {len(self.jobs)} jobs, {self.options.faults} faults,",
              dict(Counter(kind for _, kind in self.blows)))
        lost = [list(verdict.losses(cluster)) for cluster in self.clusters]
        for cluster, own in zip(self.clusters, lost):
            print("stock" if cluster.is_stock else "slurm-fpga", "lost",
                  dict(Counter(loss.cause for loss in own)), "and had", dict(cluster.chores),
                  "and", cluster.preemptions(), "preemptions")
            (cluster.work / "storm.losses").write_text("".join(f"{loss}\n" for loss in own))
        wrong = [*verdict.faults(self.ours),
                 *verdict.unexplained(self.ours, lost[0], self.blows, self.mended),
                 *verdict.kinds_that_only_fail(self.ours, lost[0])]
        if len(lost) > 1:
            wrong += verdict.excess_over_stock(*map(verdict.harm_to, self.clusters, lost))
        for daemon, readings in self.memory.items():
            print(f"KiB of {daemon}:", *readings)
        return [*wrong, *verdict.leaks(self.memory)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for number in ("jobs", "restarts", "faults", "seed"):
        parser.add_argument(f"--{number}", type=int, required=True)
    parser.add_argument("sandboxes", type=Path, nargs="+")
    storm = Storm(parser.parse_args())
    storm.rage()
    wrong = storm.report()
    for line in wrong[:50]:
        print("wrong:", line)
    return 1 if wrong else 0


if __name__ == "__main__":
    raise SystemExit(main())
