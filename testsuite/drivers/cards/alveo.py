# SPDX-License-Identifier: GPL-2.0-or-later
"""The registers of an Alveo U200 with an old shell, as far as xocl and xclmgmt use them.

It runs no logic. Like the real card it keeps its design and its memory over a reset. Both are files
on the bench.
"""

import mmap
import socket
import struct
from collections import deque

from proxy import Bench, Function, mark_of

TIMESTAMP = 1561465320
SHELL = b"xilinx_u200_xdma_201830_2"
# Two banks of 1 MiB, at the addresses of a U200's first two.
BANK_SIZE = 1 << 20
BANKS = (0x4000000000, 0x5000000000)

ROM, MSIX_TABLE = 0xB0000, 0x8000
ICAP, FIREWALL, ECC_STATUS = 0x20100, 0xD0000, 0x1100000
DESYNC = 0x0000000D
PACKET_WORDS, MESSAGE_START, HOT_RESET, MANAGEMENT_STATE = 16, 2, 5, 12


def feature_rom() -> bytes:
    """Like those of current shells, it does not tell how much memory the card has."""
    rom = bytearray(256)
    struct.pack_into("<4sBB", rom, 0, b"xlnx", 10, 1)
    struct.pack_into("<Q64s64s", rom, 16, TIMESTAMP, b"xcu200-fsgd2104-2-e", SHELL)
    struct.pack_into("<Q", rom, 168, 1)
    return bytes(rom)


class Queue:
    """One way between the functions. The bench can make it lose or delay a request."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.words: deque[int] = deque()
        self.packet: list[int] = []
        self.delayed: list[int] = []

    def push(self, word: int) -> None:
        self.packet.append(word)
        if len(self.packet) < PACKET_WORDS:
            return
        packet, self.packet = self.packet, []
        request = packet[8] if packet[0] & 0xFF == MESSAGE_START else None
        if request == MANAGEMENT_STATE and self.bench.has("slow-reset"):
            self.delayed += packet
        elif request != HOT_RESET or not self.bench.has("lost-reset"):
            self.words += packet

    def size(self) -> int:
        if self.delayed and not self.bench.has("slow-reset"):
            self.words += self.delayed
            self.delayed = []
        return len(self.words)


class Mailbox:
    """One function's end of the two queues."""

    def __init__(self, sent: Queue, received: Queue) -> None:
        self.sent = sent
        self.received = received
        self.thresholds = {0x18: 0, 0x1C: 0}

    def read(self, offset: int) -> int:
        if offset == 0x08:
            return self.received.words.popleft() if self.received.size() else 0
        if offset == 0x10:
            waiting = self.received.size()
            return ((waiting == 0) | (self.sent.size() <= self.thresholds[0x18]) << 2
                    | (waiting > self.thresholds[0x1C]) << 3)
        return self.thresholds.get(offset, 0)

    def write(self, offset: int, value: int) -> None:
        if offset == 0:
            self.sent.push(value)
        elif offset in self.thresholds:
            self.thresholds[offset] = value
        elif offset == 0x2C:
            for bit, queue in ((1, self.sent), (2, self.received)):
                if value & bit:
                    queue.words.clear()


class AlveoFunction(Function):
    """A register reads back what was written, unless it is named here or in a subclass."""

    SECOND_BAR = 64 << 10

    def __init__(self, place: str, device: int, bench: Bench, mailbox: tuple[int, Mailbox]) -> None:
        super().__init__(place, (0x10EE, device, 0x000E), {0: 32 << 20, 1: self.SECOND_BAR})
        self.bench = bench
        self.mailbox_at, self.mailbox = mailbox
        self.rom = feature_rom()
        self.registers: dict[tuple[int, int], int] = {}
        express = struct.pack("<BxHIHHIHH", 0x10, 2, 0, 0, 0, 0x103, 0, 0x103)
        self.add_capability(0x70, express, bytes(8) + b"\xff\x7f")
        self.add_capability(0x60, struct.pack("<BxHII", 0x11, 32, MSIX_TABLE | 1, 0x8FE0 | 1),
                            b"\0\0\0\xc0")

    def read(self, bar: int, offset: int, size: int) -> int:
        if bar == 0 and 0 <= offset - ROM < len(self.rom):
            return int.from_bytes(self.rom[offset - ROM:offset - ROM + size], "little")
        if bar == 0 and 0 <= offset - self.mailbox_at < 0x30:
            return self.mailbox.read(offset - self.mailbox_at)
        return self.registers.get((bar, offset), 0)

    def write(self, bar: int, offset: int, size: int, value: int) -> None:
        if bar == 0 and 0 <= offset - self.mailbox_at < 0x30:
            self.mailbox.write(offset - self.mailbox_at, value)
        else:
            self.registers[bar, offset] = value


class Management(AlveoFunction):
    SECOND_BAR = 128 << 10
    CONSTANTS = {
        # The configuration port is idle, and has room.
        ICAP + 0x0C: 0, ICAP + 0x10: 5, ICAP + 0x14: 0x3F,
        # The clocks are locked, and the memory is calibrated.
        0x50004: 1, 0x51004: 1, 0x53004: 1, 0x32000: 1,
        # The flash's probe fails at once.
        0x40064: 0x15,
    }

    def __init__(self, place: str, bench: Bench, mailbox: Mailbox) -> None:
        super().__init__(place, 0x5000, bench, (0x210000, mailbox))
        self.bitstream = bytearray()

    def read(self, bar: int, offset: int, size: int) -> int:
        if bar == 0 and offset == FIREWALL:
            return 0x4 if self.bench.has("tripped") else 0
        if bar == 0 and offset == ECC_STATUS:
            return int(self.bench.has("uncorrectable"))
        if bar == 0 and offset in self.CONSTANTS:
            return self.CONSTANTS[offset]
        return super().read(bar, offset, size)

    def write(self, bar: int, offset: int, size: int, value: int) -> None:
        if (bar, offset) != (0, ICAP):
            super().write(bar, offset, size, value)
            return
        self.bitstream += value.to_bytes(4, "big")
        if self.bitstream.endswith(struct.pack(">II", 0x30008001, DESYNC)):
            mark = mark_of(self.bitstream)
            self.bitstream.clear()
            # The driver also reads the port's registers, with streams that hold no design.
            if mark != "unknown":
                (self.bench.folder / "design").write_text(mark)
                self.bench.saw(f"load {mark}")

    def reset(self) -> None:
        if self.config[0x13]:
            self.bench.take("tripped")
            self.bench.saw("reset")
        super().reset()


class User(AlveoFunction):
    """It has the DMA engine: one channel to the card at 0, and one from it at 0x1000."""

    def __init__(self, place: str, bench: Bench, mailbox: Mailbox, qtest: socket.socket) -> None:
        super().__init__(place, 0x5001, bench, (0x200000, mailbox))
        self.qtest = qtest
        for block in range(4):
            self.registers[1, block << 12] = 0x1FC00006 | block << 16
        with open(bench.folder / "memory", "w+b") as file:
            file.truncate(BANK_SIZE * len(BANKS))
            self.banks = mmap.mmap(file.fileno(), 0)

    def write(self, bar: int, offset: int, size: int, value: int) -> None:
        super().write(bar, offset, size, value)
        if bar == 1 and offset in (0x0004, 0x1004) and value & 1:
            self._run_channel(offset >> 12)

    def _run_channel(self, channel: int) -> None:
        first = 0x4080 + (channel << 12)
        address = self.registers[1, first] | self.registers[1, first + 4] << 32
        adjacent = self.registers.get((1, first + 8), 0)
        done = 0
        control = 0
        while not control & 1:
            control, size, source, target, following = struct.unpack(
                "<IIQQQ", self.memory.at(address, 32))
            if channel == 1:
                self.memory.at(target, size)[:] = self._bank_at(source, size)
            elif not self.bench.has("deaf-memory"):
                self._bank_at(target, size)[:] = self.memory.at(source, size)
            done += 1
            # Only the last of a block of descriptors says where the next block is, and how long.
            address = address + 32 if adjacent else following
            adjacent = adjacent - 1 if adjacent else control >> 8 & 0x3F
        self.registers[1, (channel << 12) + 0x48] = done
        self._interrupt(channel)

    def _bank_at(self, address: int, size: int) -> memoryview:
        for index, start in enumerate(BANKS):
            if start <= address and address + size <= start + BANK_SIZE:
                at = index * BANK_SIZE + address - start
                return memoryview(self.banks)[at:at + size]
        self.bench.saw(f"DMA outside the banks, at {address:#x}")
        return memoryview(bytearray(size))

    def _interrupt(self, vector: int) -> None:
        """The proxy has no MSI-X, so QEMU's test interface writes the message."""
        low, high, data = (self.registers[1, MSIX_TABLE + 16 * vector + at] for at in (0, 4, 8))
        self.qtest.sendall(f"writel {low | high << 32:#x} {data:#x}\n".encode())


def card(bus: str, bench: Bench, qtest: socket.socket) -> list[Function]:
    to_user, to_management = Queue(bench), Queue(bench)
    return [
        Management(f"bus={bus},addr=00.0,multifunction=on", bench, Mailbox(to_user, to_management)),
        User(f"bus={bus},addr=00.1", bench, Mailbox(to_management, to_user), qtest),
    ]
