# SPDX-License-Identifier: GPL-2.0-or-later
"""main.py dfl|xrt FOLDER QEMU...: becomes that QEMU, with modelled cards that a child serves.

Each card has a bench in FOLDER, under the name that the tests know it by.
"""

import os
import selectors
import socket
import sys
from pathlib import Path

import alveo
import dfl
from proxy import Bench, Function

INTEL = 0x8086


def dfl_cards(folder: Path) -> list[Function]:
    single, dual, bare, lent = (Bench(folder / name) for name in ("single", "dual", "bare", "lent"))
    lent_port = dfl.Port(lent, 0, True)
    return [
        dfl.card("addr=04.0", (INTEL, 0x0B2B, 0), single, [dfl.Port(single, 0, True)]),
        dfl.card("addr=05.0", (INTEL, 0xBCC0, 0), dual, [dfl.Port(dual, n, True) for n in (0, 1)]),
        # Like an N6000's, its port has no AFU region and so no afu_id.
        dfl.card("addr=06.0", (INTEL, 0xBCCE, 0x1770), bare, [dfl.Port(bare, 0, False)]),
        # The proxy has no SR-IOV, so a second function stands in for a virtual one. No driver
        # knows its id, and a test binds it.
        dfl.card("addr=07.0,multifunction=on", (INTEL, 0x0B2B, 0), lent, [lent_port]),
        dfl.DflFunction("addr=07.1", (INTEL, 0xFFF0, 0), lent, {0: lent_port}),
    ]


def serve(functions: list[Function], qtest: socket.socket) -> None:
    selector = selectors.DefaultSelector()
    selector.register(qtest, selectors.EVENT_READ, lambda: qtest.recv(4096))
    for function in functions:
        selector.register(function.ours, selectors.EVENT_READ, function.serve_one)
    try:
        while all(key.data() for key, _ in selector.select()):
            pass
    except ConnectionError:
        pass  # QEMU was killed in the middle of an access.


def main() -> None:
    kind, folder, command = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    qtest, qemus_qtest = socket.socketpair()
    command += ["-chardev", f"socket,id=qtest,fd={qemus_qtest.fileno()}",
                "-object", "qtest,id=interrupts,chardev=qtest,log=none"]
    functions = dfl_cards(folder) if kind == "dfl" else []
    # A hot reset is one of the whole bus, so each Alveo has a root port of its own.
    for slot, name in enumerate(("first", "second") if kind == "xrt" else (), 4):
        command += ["-device", f"pcie-root-port,id={name},addr={slot}.0,chassis={slot},hotplug=off"]
        functions += alveo.card(name, Bench(folder / name), qtest)
    for number, function in enumerate(functions):
        command += ["-device", f"x-pci-proxy-dev,id=function{number},"
                    f"fd={function.qemus.fileno()},{function.place}"]

    qemus_ends = [qemus_qtest, *(function.qemus for function in functions)]
    if os.fork() == 0:
        os.close(sys.stdout.fileno())
        for end in qemus_ends:
            end.close()
        serve(functions, qtest)
        return
    for end in qemus_ends:
        end.set_inheritable(True)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
