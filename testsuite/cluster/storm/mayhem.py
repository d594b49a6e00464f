# SPDX-License-Identifier: GPL-2.0-or-later
"""What a storm does to the daemons and the hardware, with no regard for what they are doing."""

import contextlib
import os
import random
import signal
import socket
import struct
import time
from dataclasses import dataclass

from cluster import Cluster

KILLS = ["kill sfpgad", "kill slurmd", "kill slurmstepd", "kill slurmctld"]
BLOWS = [*KILLS, "restart slurmctld", "reconfigure", "restart slurmd", *KILLS, "restart sfpgad"]
# These leave slurmctld and the other nodes' daemons running.
LOCAL_BLOWS = [kind for kind in BLOWS if kind.endswith(("sfpgad", "slurmd", "slurmstepd"))]
FAULTS = ["hang", "wipe-error", "vanish", "overheat", "wipe-hang", "drain"]
UNITS = ["b0", "b1", "b2", "b1r0", "b1r1", "b1r2", "b1r3", "b2r0", "b2r1", "b2r2"]
FAULT_S = 12


@dataclass(frozen=True)
class Blow:
    kind: str
    node: str
    choice: float

    def strike(self, cluster: Cluster) -> None:
        verb, _, daemon = self.kind.partition(" ")
        if self.kind == "reconfigure":
            with cluster.large_scancel:
                cluster.insist("scontrol", "reconfigure")
        elif self.kind == "take over":
            cluster.insist("scontrol", "takeover")
            cluster.insist("sbatch", "--test-only", "--wrap=true")
            time.sleep(3 * self.choice)
            cluster.sandbox("restart", "controller")
        elif daemon == "slurmstepd":
            self.kill_step(cluster)
        elif daemon != "sfpgad" or not cluster.is_stock:
            target = {"slurmctld": "controller", "slurmd": self.node}.get(daemon)
            cluster.sandbox("restart", target or f"{self.node}/sfpgad",
                            *["--kill"] * (verb == "kill"))

    def kill_step(self, cluster: Cluster) -> None:
        """The socket of a step in this sandbox tells its process."""
        steps = sorted((cluster.folder / "spool").glob("node*/node*_*.*"))
        first = int(self.choice * len(steps))
        for step in steps[first:] + steps[:first]:
            with socket.socket(socket.AF_UNIX) as peer, contextlib.suppress(OSError):
                peer.connect(str(step))
                pid, _, _ = struct.unpack(
                    "3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
                if pid > 0:
                    os.kill(pid, signal.SIGKILL)
                    with (cluster.work / "storm.blows").open("a") as log:
                        print(f"{time.time():.3f} killed {step.name}", file=log)
                    return


@dataclass(frozen=True)
class Fault:
    kind: str
    node: str
    unit: str

    def begin(self, cluster: Cluster) -> None:
        if self.kind == "drain":
            cluster.insist("sfpga", "drain", self.node, self.unit, "--reason=storm")
        else:
            cluster.sandbox("fault", self.node, self.unit, self.kind)

    def end(self, cluster: Cluster) -> None:
        cluster.sandbox("fault", self.node, self.unit, "none")
        if self.node != "lab":
            cluster.resume(self.node, self.unit[:2])


def draw_fault(number: int, nodes: list[str], dice: random.Random) -> Fault:
    """Each kind comes in turn, and every seventh fault is in the pool."""
    kind = FAULTS[number % len(FAULTS)]
    if number % 7 == 1 and kind not in ("overheat", "drain"):
        return Fault(kind, "lab", dice.choice(["net0", "net1"]))
    unit = dice.choice(UNITS)
    return Fault(kind, dice.choice(nodes), unit[:2] if kind == "overheat" else unit)
