# SPDX-License-Identifier: GPL-2.0-or-later
"""USB-JTAG cables, which the guest's own kernel drives through its USB/IP host controller.

usb.py FOLDER NAME:KIND:SERIAL:PART...

Each cable gets the next port, and has a bench in FOLDER. The fault `unplugged` takes it away.
"""

import socket
import struct
import sys
import threading
import time
from pathlib import Path

from jtag_chips import Board, Chain, bits_of, find_part, number_of

CONTROLLER = Path("/sys/devices/platform/vhci_hcd.0")
STALL, CANCELLED = -32, -104
STATUS = b"\x32\x60"


class Cable:
    """An FTDI chip. Its last channel is a console that answers with the board's name."""

    IDS = (0x0403, 0x6010, 0x0700)
    NAMES = ("Digilent", "Digilent USB Device")
    CHANNELS = 2
    PACKET = 512

    def __init__(self, name: str, serial: str, chain: Chain) -> None:
        self.name = name
        self.serial = serial
        self.chain = chain
        self.mode = 0
        self.pending = b""
        self.answers = [b""] * self.CHANNELS
        self.tms = self.tdi = self.tck = self.tdo = "0"

    def descriptor(self, kind: int, index: int) -> bytes | None:
        if kind == 1:
            return struct.pack("<BBHBBBBHHHBBBB", 18, 1, 0x200, 0, 0, 0, 64, *self.IDS, 1, 2, 3, 1)
        if kind == 2:
            body = b"".join(
                struct.pack("<9B", 9, 4, channel, 0, 2, 255, 255, 255, 2)
                + struct.pack("<4BHB", 7, 5, 0x81 + 2 * channel, 2, self.PACKET, 0)
                + struct.pack("<4BHB", 7, 5, 0x02 + 2 * channel, 2, self.PACKET, 0)
                for channel in range(self.CHANNELS))
            return struct.pack("<BBH5B", 9, 2, 9 + len(body), self.CHANNELS, 1, 0, 0x80, 50) + body
        if kind == 3 and index < 4:
            text = ("\u0409", *self.NAMES, self.serial)[index].encode("utf-16-le")
            return bytes([2 + len(text), 3]) + text
        return None

    def control(self, setup: bytes) -> bytes | None:
        kind, request, value, index, length = struct.unpack("<BBHHH", setup)
        if (kind, request) == (0x80, 6):
            return self.descriptor(value >> 8, value & 255)
        if kind == 0x40 and index & 255 <= 1 and request in (0, 0x0B):
            self.mode = value >> 8 if request else self.mode
            self.pending = self.answers[0] = b""
        # ftdi_sio asks for the status until the transmitter is empty.
        return STATUS if (kind, request) == (0xC0, 5) else bytes(length)

    def is_driving(self, channel: int) -> bool:
        return channel == 0 and self.mode != 0

    def write(self, channel: int, data: bytes) -> None:
        if not self.is_driving(channel):
            self.answers[channel] += f"{self.name}\n".encode() * data.count(b"?")
            return
        self.pending += data
        while self.pending and (used := self.obey(self.pending)):
            self.pending = self.pending[used:]

    def read(self, channel: int, length: int) -> bytes | None:
        """Each packet begins with two bytes of status."""
        if not self.answers[channel] and not self.is_driving(channel):
            return None
        count = min(length, self.PACKET) - 2
        data, self.answers[channel] = self.answers[channel][:count], self.answers[channel][count:]
        return STATUS + data

    def obey(self, data: bytes) -> int:
        """Carries out one command of the MPSSE. Gives its length, or 0 if it is not whole."""
        code = data[0]
        if code >= 0x80:
            length = {0x80: 3, 0x82: 3, 0x86: 3, 0x8E: 2, 0x8F: 3}.get(code, 1)
            if code in (0x8E, 0x8F) and len(data) >= length:
                count = (int.from_bytes(data[1:length], "little") + 1) * (8 if code == 0x8F else 1)
                self.chain.clock(self.tms * count, self.tdi * count)
            return length if len(data) >= length else 0
        start = 2 if code & 0x02 else 3
        count = (int.from_bytes(data[1:start], "little") + 1) * (1 if code & 0x02 else 8)
        size = (count + 7) // 8
        end = start + (size if code & 0x50 else 0)
        if len(data) < end:
            return 0
        bits = bits_of(int.from_bytes(data[start:end], "little"), size * 8)
        shifted = bits[:count]
        tms, tdi = (shifted, bits[7] * count) if code & 0x40 else (self.tms * count, shifted)
        self.tms, self.tdi = tms[-1], tdi[-1]
        tdo = self.chain.clock(tms, tdi)
        if code & 0x20:
            self.answers[0] += number_of(tdo.rjust(size * 8, "0")).to_bytes(size, "little")
        return end

    def set_pins(self, tck: int, tms: int, tdi: int) -> None:
        self.tms = "1" if tms else "0"
        if tck and self.tck == "0":
            self.tdo = self.chain.clock(self.tms, "1" if tdi else "0")
        self.tck = "1" if tck else "0"


class Ulx3s(Cable):
    """Its one channel is the console, unless a loader wiggles the modem lines."""

    IDS = (0x0403, 0x6015, 0x1000)
    NAMES = ("FER-RADIONA-EMARD", "ULX3S FPGA 45K v3.0.8")
    CHANNELS = 1
    PACKET = 64

    def obey(self, data: bytes) -> int:
        is_synchronous = self.mode == 4
        for pins in data:
            if is_synchronous:
                self.answers[0] += b"\x08" if self.chain.registers[-1][:1] == "1" else b"\0"
            self.set_pins(pins & 0x20, pins & 0x40, pins & 0x80)
        return len(data)


class Blaster(Cable):
    IDS = (0x09FB, 0x6001, 0x0400)
    NAMES = ("Altera", "USB-Blaster")
    CHANNELS = 1
    PACKET = 64

    def is_driving(self, channel: int) -> bool:
        return True

    def obey(self, data: bytes) -> int:
        code = data[0]
        if not code & 0x80:
            self.set_pins(code & 1, code & 2, code & 0x10)
            self.answers[0] += bytes([int(self.tdo)]) if code & 0x40 else b""
            return 1
        size = code & 0x3F
        if len(data) <= size:
            return 0
        tdi = bits_of(int.from_bytes(data[1:1 + size], "little"), size * 8)[:size * 8]
        tdo = self.chain.clock(self.tms * len(tdi), tdi)
        self.answers[0] += number_of(tdo).to_bytes(size, "little") if code & 0x40 else b""
        return 1 + size


def serve(cable: Cable, wire: socket.socket) -> None:
    """Answers the kernel's requests until the wire is shut."""
    reads: dict[int, tuple[int, int]] = {}

    def reply(kind: int, number: int, status: int, data: bytes = b"", length: int = 0) -> None:
        wire.sendall(struct.pack(">II12xiI20x", kind, number, status, length or len(data)) + data)

    while len(header := wire.recv(48, socket.MSG_WAITALL)) == 48:
        kind, number, is_in, endpoint, other, length = struct.unpack(">II4xIIII20x", header)
        data = wire.recv(length, socket.MSG_WAITALL) if kind == 1 and length and not is_in else b""
        if kind == 2:
            reply(4, number, CANCELLED if reads.pop(other, None) else 0)
        elif endpoint == 0:
            answer = cable.control(header[40:])
            reply(3, number, STALL if answer is None else 0, (answer or b"")[:length * is_in])
        elif is_in:
            reads[number] = (endpoint // 2, length)
        else:
            cable.write(endpoint // 2 - 1, data)
            reply(3, number, 0, length=length)
        for waiting, (channel, room) in list(reads.items()):
            if (answer := cable.read(channel, room)) is not None:
                del reads[waiting]
                reply(3, waiting, 0, answer)


def keep_plugged(port: int, bench: Path, kind: type[Cable], serial: str, part: str) -> None:
    def log(event: str) -> None:
        with (bench / "events").open("a") as events:
            events.write(f"{event}\n")

    while True:
        while (bench / "unplugged").exists():
            time.sleep(0.5)
        board = Board(log, lambda _hang, error: (bench / error).exists())
        cable = kind(bench.name, serial, Chain(find_part(part), board))
        ours, kernels = socket.socketpair()
        with ours, kernels:
            speed = 3 if kind.PACKET == 512 else 2
            (CONTROLLER / "attach").write_text(f"{port} {kernels.fileno()} {port + 1} {speed}")
            server = threading.Thread(target=serve, args=(cable, ours))
            server.start()
            while not (bench / "unplugged").exists():
                time.sleep(0.5)
            ours.shutdown(socket.SHUT_RDWR)
            server.join()


def main() -> None:
    kinds = {"digilent": Cable, "ulx3s": Ulx3s, "blaster": Blaster}
    for port, word in enumerate(sys.argv[2:]):
        name, kind, serial, part = word.split(":")
        bench = Path(sys.argv[1]) / name
        bench.mkdir()
        (bench / "events").touch()
        threading.Thread(target=keep_plugged, args=(port, bench, kinds[kind], serial, part)).start()


if __name__ == "__main__":
    main()
