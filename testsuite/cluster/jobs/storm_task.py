#!/usr/bin/python3 -IS
# SPDX-License-Identifier: GPL-2.0-or-later
"""storm_task.py SECONDS SHELL TYPE:COUNT[+TYPE:COUNT] DESIGN: one node's part of a storm-job.

It goes by the devices that the kernel lets it open, and by the emulated hardware behind them. It
logs what it uses in storm.uses, and whatever is not as it should be in storm.faults.
"""

import fcntl
import os
import sys
import time

RUN = os.environ["STORM_RUN"]
NODE = os.environ["SLURMD_NODENAME"]
REGIONS = {"tenant": ("b1r", "b2r"), "small": ("b2r0", "b2r1"), "large": ("b2r2",)}
BOARDS = {"board": ("b0", "b1", "b2"), "u55c": ("b0",)}


def log(file, line):
    with open(file, "a") as opened:
        opened.write(f"{time.time():.6f} {RUN} {NODE} {line}\n")


def expect(is_so, otherwise):
    if not is_so:
        log("storm.faults", f"job {os.environ['SLURM_JOB_ID']}: {otherwise}")


def listed(variable):
    return [word for word in os.environ.get(variable, "").split(",") if word]


def hold(thing):
    """The kernel keeps the lock for as long as any task of this run lives."""
    with open("storm.turn") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        lock = os.open(f"locks/{thing}", os.O_RDWR | os.O_CREAT)
        os.set_inheritable(lock, True)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.write(lock, RUN.ljust(64).encode())
        except BlockingIOError:
            holder = os.read(lock, 64).decode().strip()
            expect(holder == RUN, f"overlap with {holder} on {thing}")
        fcntl.flock(lock, fcntl.LOCK_SH)


def opens(device):
    try:
        os.close(os.open(f"../all-dev/{NODE}/{device}", os.O_RDWR))
    except OSError:
        return False
    return True


def hardware(unit, file):
    part = f"region{unit[3:]}" if "r" in unit else "board"
    return f"../hardware/{NODE}/0000:{0x3b + int(unit[1]):02x}:00.0/{part}/{file}"


def text_in(unit, file):
    try:
        with open(hardware(unit, file)) as opened:
            return opened.read(64).strip("\0\n")
    except FileNotFoundError:
        return ""


def ask_slot(index, order, text=""):
    """A board with a fault says nothing."""
    import socket  # It takes longer to load than most tasks take to run.
    address, port, slot = (os.environ[f"SLURM_FPGA_REMOTE_{index}_{key}"]
                           for key in ("ADDRESS", "PORT", "SLOT"))
    with socket.create_connection((address, int(port))) as board:
        board.sendall(f"{order} {slot} {text}".strip().encode() + b"\n")
        return board.makefile().readline().strip()


def check_share(request, units, slots):
    opened = [device for device in os.listdir(f"../all-dev/{NODE}") if opens(device)]
    asked = []
    for kind, count in (part.split(":") for part in request.split("+")):
        asked += [kind] * (len(units) if count == "all" else int(count))
    kinds = [kind for kind in asked if kind != "slot"]
    expect((len(units), len(slots)) == (len(kinds), asked.count("slot"))
           and all(unit in BOARDS.get(kind, ()) or unit.startswith(REGIONS.get(kind, ()))
                   for unit, kind in zip(units, kinds)), f"{units + slots} for {request}")
    expect(set(units) <= set(opened), f"it opens only {opened} of {units}")
    for device in opened:
        owners = [unit for unit in units if unit in (device, device.split("r")[0])]
        expect(len(owners) == 1, f"it opens {device}, and has {units}")
        hold(f"{NODE}.{device}")
    reservation = "storm" if NODE == "node3" and "b2r2" in opened else None
    expect(reservation == os.environ.get("SLURM_JOB_RESERVATION"), f"{units} break the reservation")


def check_contents(units, slots, design, marks):
    for unit in units:
        for file, allowed in (("design", [design]), ("memory", marks)):
            found = text_in(unit, file)
            expect(found in allowed, f"'{found}' in the {file} of {unit}")
    for index, slot in enumerate(slots):
        found = ask_slot(index, "read")
        expect(not found.replace(RUN, ""), f"'{found}' in the memory of {slot}")


def send_frames(units, seconds):
    heard = f"heard/{RUN}.{NODE}.{os.getpid()}"
    ports = [f"{RUN}=../{path}" for unit in units
             for path in (f"dev/{NODE}/{unit}", f"ports/{NODE}/{unit}p1")]
    frames = os.posix_spawn("./frames", ["frames", heard, *ports], {})
    time.sleep(seconds)
    open(f"{heard}.stop", "w").close()
    os.waitpid(frames, 0)


def work(seconds, shell, request, design):
    units, slots = listed("SLURM_FPGA_UNITS"), listed("SLURM_FPGA_REMOTE_SLOTS")
    check_share(request, units, slots)
    for thing in [*slots, f"channel.{os.environ['SLURM_FPGA_CHANNEL']}"]:
        hold(thing)
    shells = [text_in(unit[:2], "shell") for unit in units]
    expect(shell == "any" or set(shells) <= {shell}, f"the shells {shells} for {shell}")
    log("storm.uses", " ".join(["begin", *units, *slots]))
    check_contents(units, slots, design, ["", RUN])
    for unit in units:
        with open(hardware(unit, "memory"), "r+") as memory:
            memory.write(RUN)
    for index in range(len(slots)):
        ask_slot(index, "write", RUN)
    send_frames(units, seconds)
    check_contents(units, slots, design, [RUN])
    expect(shells == [text_in(unit[:2], "shell") for unit in units], "a shell has changed")
    log("storm.uses", " ".join(["end", *units, *slots]))


if os.path.exists("../etc/fpga.yaml"):
    work(float(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4].removeprefix("none"))
else:
    time.sleep(float(sys.argv[1]))
