# SPDX-License-Identifier: GPL-2.0-or-later
"""One sandbox in a storm, with a user who submits and an administrator who keeps it going."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from plan import ARRAY_SIZE, Job

HEAP_METER = Path(__file__).parent.parent / "lib/heap-meter"
PATIENCE_S = int(os.environ.get("SFPGA_TEST_PATIENCE", "120"))
AS_USER = ["setpriv", "--reuid=daemon", "--regid=daemon", "--clear-groups"]
PREEMPTED = "preempted JobId"


@dataclass(frozen=True)
class Row:
    id: str
    name: str
    state: str
    start: str
    batch_host: str
    reason: str


class Cluster:
    def __init__(self, folder: Path, jobs: list[Job]) -> None:
        self.folder = folder
        self.work = folder / "work"
        self.is_stock = not (folder / "etc/fpga.yaml").exists()
        self.jobs = {job.name: job for job in jobs}
        self.env = {"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "etc/slurm.conf"),
                    "SLURM_TIME_FORMAT": "%s"}
        self.queue: list[Row] = []
        self.queue_time = 0.0
        self.submitted: dict[str, float] = {}
        self.last_seen: dict[str, float] = {}
        self.cancelled: set[str] = set()
        self.stuck: dict[str, str] = {}
        self.chores: Counter[str] = Counter()
        self.sallocs: dict[str, subprocess.Popen[bytes]] = {}
        self.lock = threading.Lock()
        # A stock slurmctld 25.05 does not survive a reconfiguration during a large scancel.
        self.large_scancel = threading.Lock()

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=self.env, cwd=self.work, text=True, check=False,
                              stdin=subprocess.DEVNULL, capture_output=True)

    def insist(self, *command: str) -> None:
        """A command can fail because its daemon has just been killed. No plugin may refuse it."""
        deadline = time.monotonic() + PATIENCE_S
        while (done := self.run(*command)).returncode != 0:
            if re.search(r"\bfpga: ", done.stderr) or time.monotonic() > deadline:
                raise RuntimeError(f"'{' '.join(command)}' failed: {done.stderr}")
            time.sleep(0.5)

    def resume(self, node: str, unit: str) -> None:
        """Once slurmctld has taken the order, it prints how the unit is, which may still be out."""
        deadline = time.monotonic() + PATIENCE_S
        while not (done := self.run("sfpga", "resume", node, unit)).stdout:
            if time.monotonic() > deadline:
                raise RuntimeError(f"{node} {unit} was not resumed: {done.stderr}")
            time.sleep(0.5)

    def sandbox(self, order: str, *words: str) -> None:
        done = self.run("sfpga-sandbox", order, str(self.folder), *words)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)

    def submit(self, job: Job) -> None:
        command = AS_USER + job.command(self.is_stock)
        if job.form == "salloc":
            with (self.work / "out" / job.name).open("a") as output, self.lock:
                self.sallocs[job.name] = subprocess.Popen(
                    command, env=self.env, cwd=self.work, stdin=subprocess.DEVNULL, stdout=output,
                    stderr=output, start_new_session=True)
        else:
            self.insist(*command)
        with self.lock:
            self.submitted[job.name] = time.time()

    def backlog(self) -> int:
        with self.lock:
            unseen = 0
            for when in reversed(self.submitted.values()):
                if when < self.queue_time:
                    break
                unseen += 1
            return len(self.queue) + unseen

    def disturb(self, order: str, choice: float) -> None:
        running = [row for row in self.queue if row.state == "RUNNING" and row.name in self.jobs]
        if not running:
            return
        row = running[int(choice * len(running))]
        if order == "cancel":
            self.cancelled.add(row.name)
            done = self.run(*AS_USER, "scancel", f"--name={row.name}")
        else:
            done = self.run(*AS_USER, "scontrol", "requeue", row.id)
        self.chores[order] += done.returncode == 0

    def tend(self) -> None:
        asked = time.time()
        done = self.run("squeue", "--noheader", "--format=%A|%j|%T|%S|%B|%r")
        if done.returncode != 0:
            return
        self.queue = [Row(*line.split("|", 5)) for line in done.stdout.splitlines()]
        self.queue_time = asked
        for row in self.queue:
            self.last_seen[row.name] = asked
            self.tend_job(row)
        self.tend_sallocs()
        out = self.run("sinfo", "--noheader", "--Node", "--partition=fpga", "--states=drain,down",
                       "--format=%N %E")
        for node, reason in (line.split(" ", 1) for line in out.stdout.splitlines()):
            if self.run("scontrol", "update", f"nodename={node}", "state=resume").returncode == 0:
                self.chores[f"node out: {reason}"] += 1

    def tend_job(self, row: Row) -> None:
        age = self.queue_time - int(row.start) if row.start.isdigit() else 0
        if row.reason == "BeginTime" and age < -15:
            # Slurm lets a requeued job wait for two minutes.
            self.run("scontrol", "update", f"job={row.id}", "starttime=now+3")
        elif row.reason == "JobHeldUser" and self.jobs[row.name].form == "array":
            task = self.jobs[row.name].task
            others = f"{row.id}_[1-{task - 1},{task + 1}-{ARRAY_SIZE}]"
            with self.large_scancel:
                self.run("scancel", f"--name={row.name}", others)
            left = self.run("squeue", "--noheader", f"--name={row.name}", "--format=%K")
            if left.stdout.split() == [str(task)]:
                self.run("scontrol", "release", f"jobname={row.name}")
        elif row.state == "PENDING" and "held" in row.reason.lower():
            if self.run("scontrol", "release", row.id).returncode == 0:
                self.chores[f"job held: {row.reason}"] += 1
        elif row.state == "RUNNING" and age > PATIENCE_S:
            self.stuck[row.name.split(".")[0]] = row.reason
            self.run("scancel", f"--name={row.name}")

    def tend_sallocs(self) -> None:
        """One whose job slurmctld has forgotten would wait for ever."""
        with self.lock:
            for name, salloc in list(self.sallocs.items()):
                known = self.last_seen.get(name, self.submitted.get(name, self.queue_time))
                if salloc.poll() is not None or self.queue_time - known > PATIENCE_S / 4:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(salloc.pid, signal.SIGKILL)
                    self.sallocs.pop(name).wait()

    def nodes_of_overdue_jobs(self) -> set[str]:
        return {row.batch_host for row in self.queue if row.batch_host.startswith("node")
                and row.state == "RUNNING" and self.queue_time - int(row.start) > 25}

    def preemptions(self) -> int:
        return (self.folder / "log/slurmctld.log").read_bytes().count(PREEMPTED.encode())

    def await_a_preemption(self) -> None:
        self.insist("grep", "-q", PREEMPTED, str(self.folder / "log/slurmctld.log"))

    def start_heap_meter(self) -> None:
        subprocess.check_output([HEAP_METER, "start", self.folder])

    def heap_kib(self) -> int:
        return int(subprocess.check_output([HEAP_METER, "read", self.folder])) // 1024

    def memory_kib(self, daemon: str) -> int:
        pid = (self.folder / f"run/{daemon}.pid").read_text().strip()
        return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])
