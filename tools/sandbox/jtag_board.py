# SPDX-License-Identifier: GPL-2.0-or-later
"""Emulated boards on JTAG cables, which openFPGALoader reaches by Xilinx's virtual cable.

jtag_board.py serve DIR NODES PART...     each node's boards; see sfpga-sandbox(1)
jtag_board.py designs FOLDER PART...      writes the bundles design1 to design16 there
"""

import re
import socket
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path

from jtag_chips import Board, Chain, bits_of, find_part, number_of
from jtag_designs import write_bundle


class Cable(socketserver.TCPServer):
    """Like a USB cable, it serves one program at a time."""

    allow_reuse_address = True

    def __init__(self, folder: Path, node: str, number: int, part: str) -> None:
        self.folder = folder
        self.node = node
        self.unit = f"b{number}"
        self.device = folder / f"hardware/{node}/sys/bus/usb/devices/1-{number + 1}"
        self.chain = Chain(find_part(part), Board(self.log, self.fails))
        address, port = (self.device / "xvc").read_text().split(":")
        super().__init__((address, int(port)), Connection)

    def has(self, fault: str) -> bool:
        try:
            file = self.folder / f"hardware/{self.node}/{self.unit}/fault"
            return file.read_text() == f"{fault}\n"
        except FileNotFoundError:
            return False

    def fails(self, hang: str, error: str) -> bool:
        while self.has(hang):
            time.sleep(0.05)
        return self.has(error)

    def log(self, event: str) -> None:
        with (self.folder / "events.log").open("a") as events:
            events.write(f"{time.time():.6f} {self.node} {self.unit} {event}\n")

    def admits(self, address: str, port: int) -> bool:
        """A real cable serves root, and a process that has been given its device."""
        own_address, own_port = self.socket.getsockname()
        listing = subprocess.run(
            ["ss", "-Htnpe", f"src {address}:{port} and dst {own_address}:{own_port}"], text=True,
            capture_output=True, check=True).stdout
        found = re.search(r"pid=(\d+)", listing)
        if not found or not self.device.exists():
            return False
        user = re.search(r" uid:(\d+)", listing)
        name = (self.device / "uevent").read_text().strip().removeprefix("DEVNAME=")
        node = Path(f"/proc/{found[1]}/root{self.folder}/dev/{self.node}/{name}")
        return not user or (node.exists() and node.stat().st_uid == int(user[1]))


class Connection(socketserver.StreamRequestHandler):
    server: Cable
    disable_nagle_algorithm = True

    def read(self, count: int) -> bytes:
        # The loader sends each request in two pieces, and the second waits for our ACK.
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        data = self.rfile.read(count)
        if len(data) < count:
            raise ConnectionError
        return data

    def answer(self) -> bytes:
        order = self.read(6)
        if order == b"getinf":
            self.read(2)
            # The loader reads an answer in one call, so a long one must fit into a packet.
            return b"xvcServer_v1.0:32768\n"
        if order == b"settck":
            return self.read(5)[1:]
        count = int.from_bytes(self.read(4), "little")
        if order != b"shift:" or count > 8 * 32768:
            raise ConnectionError
        size = (count + 7) // 8
        tms, tdi = (bits_of(int.from_bytes(self.read(size), "little"), count)[:count] for _ in "ab")
        return number_of(self.server.chain.clock(tms, tdi)).to_bytes(size, "little")

    def handle(self) -> None:
        try:
            is_admitted = self.server.admits(*self.client_address)
            while is_admitted and self.server.device.exists():
                self.wfile.write(self.answer())
        except ConnectionError:
            pass


def serve(folder: Path, nodes: int, parts: list[str]) -> None:
    for node in range(1, nodes + 1):
        for number, part in enumerate(parts):
            cable = Cable(folder, f"node{node}", number, part)
            threading.Thread(target=cable.serve_forever, args=(60,)).start()
    print("ready", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
    else:
        for index in range(1, 17):
            write_bundle(Path(sys.argv[2]) / f"design{index}", sys.argv[3:])
