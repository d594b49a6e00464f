# SPDX-License-Identifier: GPL-2.0-or-later
"""A sandbox that lasts for one `with` block, and Slurm's commands in it."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

USER = "daemon"
PATIENCE_S = 1800


class BenchError(Exception):
    """A run went wrong, so it gives no figure."""


def run(*command: str, env: dict[str, str] | None = None, user: str | None = None,
        cwd: Path | None = None) -> str:
    done = subprocess.run(command, env=env, user=user, group=user, cwd=cwd, text=True,
                          extra_groups=[] if user else None, stdin=subprocess.DEVNULL,
                          capture_output=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"'{' '.join(command)}' failed: {done.stderr.strip()}")
    return done.stdout


def wait_for(what: str, has_happened: Callable[[], object], interval_s: float = 0.2) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not has_happened():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(interval_s)


class Sandbox:
    def __init__(self, folder: Path, is_stock: bool) -> None:
        self.folder = folder
        self.work = folder / "work"
        self.is_stock = is_stock
        # Nothing of the caller's shell, which could change what sbatch asks for.
        printed = run("env", "-i", "sh", "-c", '. "$0/env" && env', str(folder))
        self.env = dict(line.split("=", 1) for line in printed.splitlines())

    def as_root(self, *command: str) -> str:
        return run(*command, env=self.env)

    def submit(self, *options: str) -> None:
        run("sbatch", "--output=/dev/null", *options, env=self.env, user=USER, cwd=self.work)

    def srun(self, *options: str) -> str:
        return run("srun", "--quiet", *options, env=self.env, user=USER, cwd=self.work)

    def plugin_folders(self) -> list[str]:
        lines = (self.folder / "etc/slurm.conf").read_text().splitlines()
        line = next(line for line in lines if line.startswith("PluginDir="))
        return line.split("=")[1].split(":")

    def design_option(self, design: str) -> str:
        return f"--comment={design}" if self.is_stock else f"--fpga-bitstream={design}"

    def count_jobs(self, *options: str) -> int:
        return len(self.as_root("squeue", "--noheader", "--array", "--format=%i", *options).split())

    def await_empty_queue(self) -> None:
        wait_for("the jobs to end", lambda: self.count_jobs() == 0)

    def set_partition(self, state: str) -> None:
        self.as_root("scontrol", "update", "PartitionName=fpga", f"State={state}")

    def restart_controller(self) -> None:
        run("sfpga-sandbox", "restart", str(self.folder), "controller")

    def controller_log(self) -> str:
        return (self.folder / "log/slurmctld.log").read_text()

    def count_loads(self) -> int:
        """As the emulated hardware logged them."""
        events = map(str.split, (self.folder / "events.log").read_text().splitlines())
        return sum(event[3] == "load" for event in events)


@contextmanager
def sandbox(options: str, settings: Sequence[str] = ()) -> Iterator[Sandbox]:
    """Its folder is left after an error, for the logs."""
    folder = Path(tempfile.mkdtemp(prefix="sfpga-bench."))
    run("sfpga-sandbox", "up", str(folder), "--defaults", *options.split(),
        *(f"--set={line}" for line in settings))
    try:
        yield Sandbox(folder, is_stock="--stock" in options.split())
    except BenchError as error:
        raise BenchError(f"{error}; see {folder}/log") from error
    finally:
        run("sfpga-sandbox", "down", str(folder))
    shutil.rmtree(folder)
