# SPDX-License-Identifier: GPL-2.0-or-later
"""A PCI function behind QEMU's x-pci-proxy-dev, which hands us each access and waits."""

import mmap
import os
import re
import socket
import struct
from pathlib import Path

MEMORY_MAP, CONFIG_WRITE, CONFIG_READ, BAR_WRITE, BAR_READ, INTERRUPTS, RESET = 0, 2, 3, 4, 5, 6, 7
HEADER = struct.Struct("<i4xQ")
ANSWER = struct.Struct("<i4xQQ")
COMMAND, FIRST_BAR, CAPABILITIES = 0x04, 0x10, 0x34


class Bench:
    """What the tests see of a card: its log, and the files by which they make it misbehave."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        (folder / "events").touch()

    def saw(self, event: str) -> None:
        with open(self.folder / "events", "a", encoding="ascii") as events:
            events.write(event + "\n")

    def has(self, fault: str) -> bool:
        return (self.folder / fault).exists()

    def take(self, fault: str) -> bool:
        """For a fault that happens once."""
        found = self.has(fault)
        if found:
            (self.folder / fault).unlink()
        return found


def mark_of(payload: bytes) -> str:
    """The word in angle brackets by which the tests know an image."""
    found = re.search(rb"<([a-z0-9-]+)>", payload)
    return found[1].decode() if found else "unknown"


class GuestMemory:
    """The guest's RAM, for DMA."""

    def __init__(self) -> None:
        self.regions: list[tuple[int, mmap.mmap]] = []

    def remap(self, body: bytes, files: list[int]) -> None:
        fields = struct.unpack_from("<24Q", body)
        self.regions = [
            (fields[index], mmap.mmap(file, fields[8 + index], offset=fields[16 + index]))
            for index, file in enumerate(files)
        ]

    def at(self, address: int, size: int) -> memoryview:
        for start, region in self.regions:
            if start <= address and address + size <= start + len(region):
                return memoryview(region)[address - start:address - start + size]
        raise ValueError(f"DMA outside the guest's memory, at {address:#x}")


class Function:
    """The configuration space. A subclass has the registers behind the BARs."""

    def __init__(self, place: str, ids: tuple[int, int, int], bars: dict[int, int]) -> None:
        """`place` has QEMU's options for it, and `ids` the vendor, device and subsystem."""
        self.place = place
        self.bars = bars
        self.memory = GuestMemory()
        self.ours, self.qemus = socket.socketpair()
        self.config = bytearray(256)
        self.writable = bytearray(256)
        vendor, device, subsystem = ids
        struct.pack_into("<HH", self.config, 0, vendor, device)
        struct.pack_into("<HH", self.config, 0x2C, vendor, subsystem)
        self.config[0x0B] = 0x12  # It is a processing accelerator.
        self.config[0x0E] = 0x80 if "multifunction=on" in place else 0
        struct.pack_into("<H", self.writable, COMMAND, 0x0547)
        for bar, size in bars.items():
            struct.pack_into("<I", self.writable, FIRST_BAR + 4 * bar, (1 << 32) - size)

    def add_capability(self, offset: int, body: bytes, writable: bytes) -> None:
        self.config[offset:offset + len(body)] = body
        self.writable[offset:offset + len(writable)] = writable
        self.config[offset + 1] = self.config[CAPABILITIES]
        self.config[CAPABILITIES] = offset
        self.config[0x06] |= 0x10

    def read(self, bar: int, offset: int, size: int) -> int:
        raise NotImplementedError

    def write(self, bar: int, offset: int, size: int, value: int) -> None:
        raise NotImplementedError

    def reset(self) -> None:
        """Linux restores only what differs afterwards, and QEMU maps only what is written."""
        for offset in [COMMAND, COMMAND + 1, *range(FIRST_BAR, FIRST_BAR + 24)]:
            self.config[offset] = 0

    def serve_one(self) -> bool:
        """False once QEMU has gone."""
        header, files, _, _ = socket.recv_fds(self.ours, HEADER.size, 8, socket.MSG_WAITALL)
        if not header:
            return False
        command, length = HEADER.unpack(header)
        body = self.ours.recv(length, socket.MSG_WAITALL) if length else b""
        if command == MEMORY_MAP:
            self.memory.remap(body, files)
        elif command != INTERRUPTS:
            self.ours.sendall(ANSWER.pack(1, 8, self._answer(command, body)))
        for file in files:
            os.close(file)
        return True

    def _answer(self, command: int, body: bytes) -> int:
        if command == RESET:
            self.reset()
        elif command in (CONFIG_READ, CONFIG_WRITE):
            offset, value, size = struct.unpack_from("<IIi", body)
            if command == CONFIG_READ:
                return int.from_bytes(self.config[offset:offset + size], "little")
            for at, byte in enumerate(value.to_bytes(4, "little")[:size], offset):
                self.config[at] = self.config[at] & ~self.writable[at] | byte & self.writable[at]
        else:
            address, value, size = struct.unpack_from("<QQI", body)
            bar, offset = self._locate(address)
            if command == BAR_READ:
                return self.read(bar, offset, size) & (1 << 8 * int(size)) - 1
            self.write(bar, offset, size, value)
        return 0

    def _locate(self, address: int) -> tuple[int, int]:
        """A rescan can move the BARs, so they are looked up each time."""
        for bar, size in self.bars.items():
            (start,) = struct.unpack_from("<I", self.config, FIRST_BAR + 4 * bar)
            if start <= address < start + size:
                return bar, address - start
        raise ValueError(f"no BAR is at {address:#x}")
