# SPDX-License-Identifier: GPL-2.0-or-later
"""What a storm submits. The seed fixes that; when Slurm runs each job still varies."""

import random
from dataclasses import dataclass, replace

ARRAY_SIZE = 400
FORMS = ["per_node"] * 24 + ["per_task", "two_types", "pool", "salloc", "heterogeneous"] * 3 + [
    "exclusive", "reserved", "array"]
WITH_LINKS = ["per_node", "two_types", "salloc"]
REQUESTS = [f"tenant:{count}" for count in (1, 1, 1, 1, 2, 2, 3, 5)] + [
    "board:1", "board:1", "board:2", "u55c:1", "small:1", "small:2", "large:1"]
PAIRS = ["board:1+tenant:1", "board:1+tenant:3", "tenant:2+board:2", "small:1+large:1",
         "u55c:1+board:1"]
DESIGNS = ["none", "design1", "design2", "design3", "design4"]


@dataclass(frozen=True)
class Job:
    name: str
    form: str
    request: str
    design: str
    seconds: float
    nodes: int
    partition: str
    how: str
    shell: str
    links: str
    task: int

    def command(self, is_stock: bool) -> list[str]:
        job = self.for_stock() if is_stock else self
        options = [f"--job-name={job.name}", *job.options(is_stock)]
        script = ["./storm-job", job.name, job.how, str(job.seconds), job.shell, job.request,
                  f"k{job.task}.rbf" if job.form == "array" else job.design]
        if job.form == "salloc":
            return ["salloc", *options, *script]
        if job.form == "heterogeneous":
            second = replace(job, request="tenant:1")
            options += [":", f"--job-name={job.name}.1", *second.options(is_stock)]
            script += [second.request, second.design]
        return ["sbatch", f"--output=out/{job.name}", "--open-mode=append", *options, *script]

    def for_stock(self) -> "Job":
        """There a unit has only one type, so there are four tenants, and none is reserved."""
        request = "large:1" if self.form == "reserved" else self.request
        return replace(self, design="none", shell="any", links="",
                       how=self.how.removeprefix("loading_"),
                       request=request.replace("tenant:5", "tenant:4"))

    def options(self, is_stock: bool) -> list[str]:
        options = [f"--nodes={self.nodes}", f"--partition={self.partition}", "--time=30"]
        parts = self.request.split("+")
        units = [f"fpga:{part}" for part in parts if not part.startswith("slot")]
        if self.form == "exclusive":
            return [*options, "--exclusive"]
        if self.form == "per_task":
            options += ["--ntasks-per-node=1",
                        f"--tres-per-task=gres/fpga:{self.request.replace(':', '=')}"]
        elif units:
            options.append(f"--gres={','.join(units)}")
        if self.form == "pool":
            options.append(f"--licenses={parts[-1]}" if is_stock
                           else f"--fpga-remote={parts[-1].replace('slot', 'lab')}")
        if self.form == "reserved":
            options.append("--reservation=storm")
        if self.form == "array":
            options += ["--hold", f"--array=1-{ARRAY_SIZE}"]
        if self.design != "none" and self.how != "loading_step":
            options.append(f"--fpga-bitstream={self.design}")
        if self.shell != "any":
            options.append(f"--constraint={self.shell}")
        return options + [f"--fpga-links={self.links}"] * bool(self.links)


def opening_jobs(nodes: int) -> tuple[Job, Job]:
    """The first keeps a node until the second, which needs every node, preempts it."""
    victim = Job("victim", "exclusive", "board:all", "none", 0, 1, "fpga", "direct", "any", "", 0)
    return victim, replace(victim, name="preemptor", form="per_node", request="tenant:1",
                           nodes=nodes, partition="high", how="step")


def draw_job(name: str, form: str, dice: random.Random) -> Job:
    pick = dice.choice
    job = Job(name, form, pick(REQUESTS), pick(DESIGNS), pick([0, 0, 0.2, 0.5, 1, 2, 4]),
              pick([1] * 7 + [2]), pick(["fpga"] * 5 + ["high"]),
              pick(["direct"] * 3 + ["step", "loading_step"]), pick(["any"] * 4 + ["a", "a", "b"]),
              pick(["eth", "eth", "ring"]) if form in WITH_LINKS else "",
              dice.randrange(2, ARRAY_SIZE))
    if form == "two_types":
        job = replace(job, request=pick(PAIRS))
    elif form == "pool":
        job = replace(job, request=pick(["slot:1", "slot:2", "tenant:1+slot:1"]), shell="any")
    elif form == "salloc":
        job = replace(job, partition="high")  # A preemption would end it for good.
    elif form == "heterogeneous":
        job = replace(job, nodes=1)
    elif form == "exclusive":
        job = replace(job, request="board:all", design="none", shell="any")
    elif form == "reserved":
        job = replace(job, request="tenant:1", nodes=1, shell="any")
    elif form == "array":
        job = replace(job, request="board:1", design="k%a.rbf")
    may_load = job.design.startswith("design") and form not in ("per_task", "pool")
    may_be_direct = job.nodes == 1 and form not in ("salloc", "heterogeneous")
    if {"loading_step": may_load, "direct": may_be_direct}.get(job.how, True):
        return job
    return replace(job, how="step")


def draw_jobs(count: int, dice: random.Random) -> list[Job]:
    """Each round has every form, so that a short storm has them too."""
    forms: list[str] = []
    while len(forms) < count:
        forms += dice.sample(FORMS, len(FORMS))
    return [draw_job(f"j{number}", form, dice) for number, form in enumerate(forms[:count])]
