# SPDX-License-Identifier: GPL-2.0-or-later
"""An emulated network-attached board, and the site's program that drives it.

net_board.py serve NAME PLACE SLOTS DIR     the board; see sfpga-sandbox(1) for what it answers
net_board.py drive                          the program of `backend: command`

PLACE is ADDRESS:PORT, with {slot} for the number of the slot that listens there.
"""

import json
import socket
import socketserver
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

CORRUPT = b"A corrupt bitstream"


class Board:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.designs: dict[str, str] = defaultdict(str)
        self.memory: dict[str, str] = defaultdict(str)

    def fault(self) -> str:
        try:
            return (self.folder / "hardware/lab" / self.name / "fault").read_text().strip()
        except FileNotFoundError:
            return ""

    def answer(self, order: str, slot: str = "", text: str = "") -> str:
        if order == "probe":
            return "ok"
        if order == "design":
            return self.designs[slot]
        if order == "read":
            return self.memory[slot]
        if order == "write":
            self.memory[slot] += text
            return "ok"
        if order in ("load", "blank", "reset", "scrub"):
            return self.manage(order, slot, *text.split(" ", 2))
        return f"error: unknown order {order}"

    def manage(self, order: str, slot: str, node: str, unit: str, design: str = "") -> str:
        hang, error = {"load": ("hang", "load-error"), "scrub": ("wipe-hang", "wipe-error")}.get(
            order, (None, None))
        if self.fault() == hang:
            self.log(node, unit, f"{order} hangs")
        while self.fault() == hang:
            time.sleep(0.05)
        if self.fault() == error:
            return f"error: the {order} failed"
        if order in ("load", "blank"):
            self.designs[slot] = design
        if order == "scrub":
            self.memory[slot] = ""
        self.log(node, unit, f"{order} {design}".strip())
        return "ok"

    def log(self, node: str, unit: str, event: str) -> None:
        with (self.folder / "events.log").open("a") as events:
            events.write(f"{time.time():.6f} {node} {unit} {event}\n")


class Slot(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, board: Board, number: int, place: str) -> None:
        address, port = place.format(slot=number).split(":")
        super().__init__((address, int(port)), Connection)
        self.board = board
        self.number = number


class Connection(socketserver.StreamRequestHandler):
    server: Slot

    def handle(self) -> None:
        words = self.rfile.readline().decode().rstrip("\n").split(" ", 2)
        if self.server.board.fault() == "vanish":
            return
        if words[1:2] in ([], [str(self.server.number)]) or self.is_roots():
            reply = self.server.board.answer(*words)
        else:
            reply = f"error: this is slot {self.server.number}"
        self.wfile.write(f"{reply}\n".encode())

    def is_roots(self) -> bool:
        """Root stands for the board's management, which reaches every slot."""
        ends = [f"{socket.htonl(int.from_bytes(socket.inet_aton(address), 'big')):08X}:{port:04X}"
                for address, port in (self.client_address, self.connection.getsockname())]
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        # The kernel shows a socket that has been closed as root's, with no inode.
        return any(row[1:3] == ends and row[7] == "0" and row[9] != "0" for row in rows)


def serve(name: str, place: str, slots: int, folder: Path) -> None:
    board = Board(name, folder)
    for number in range(slots):
        threading.Thread(target=Slot(board, number, place).serve_forever, args=(60,)).start()
    threading.Event().wait()


def drive() -> None:
    request = json.load(sys.stdin)
    line = f"{request['operation']} {request['region'] or 0} {request['node']} {request['unit']}"
    if "image" in request:
        line += f" {request['image']['design']}"
        with Path(request["image"]["path"]).open("rb") as image:
            if image.read(len(CORRUPT)) == CORRUPT:
                print(json.dumps({"error": "the load failed"}))
                return
    try:
        address = (request["address"], int(request["properties"]["port"]))
        with socket.create_connection(address) as connection:
            connection.sendall(f"{line}\n".encode())
            reply = connection.makefile().readline().strip()
    except OSError as problem:
        reply = f"error: {problem.strerror}"
    if reply != "ok":
        print(json.dumps({"error": reply.removeprefix("error: ") or "the board does not answer"}))


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(sys.argv[2], sys.argv[3], int(sys.argv[4]), Path(sys.argv[5]))
    else:
        drive()
