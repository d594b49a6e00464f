# SPDX-License-Identifier: GPL-2.0-or-later
"""The registers of a DFL card, as far as Linux's drivers use them. It runs no logic.

An image ends with its design's id in hex. One whose mark starts with "corrupt" fails the CRC.
"""

import hashlib

from proxy import Bench, Function, mark_of

INTERFACE = 0x9346116DA52D5CA8B06AA9A389EF7C8D
ALL_ONES = (1 << 64) - 1
BAR_SIZE = 0x80000
FIRST_PORT_BAR = 2
THERMAL, POWER, ERRORS, PR, MEMORY = 0x1000, 0x2000, 0x3000, 0x4000, 0x5000
PORT_ERRORS, AFU = 0x1000, 0x40000
PR_RESET, PR_RESET_DONE, PR_START, PR_PUSHED = 1, 1 << 4, 1 << 12, 1 << 13
CRC_ERROR = 2
CHANNELS = 0b11


def header(kind: int, feature: int, is_last: bool = False) -> int:
    return kind << 60 | is_last << 40 | 0x1000 << 16 | feature


class Port:
    def __init__(self, bench: Bench, number: int, shows_afu: bool) -> None:
        self.bench = bench
        self.number = number
        self.shows_afu = shows_afu
        self.in_reset = False
        self.acknowledged = False
        self.afu_id = 0xF1A5
        self.mark = "factory"

    def read(self, offset: int) -> int:
        if offset == 0x40:
            return (6 if self.bench.has("throttled") else 0) << 8
        if offset == PORT_ERRORS + 0x10:
            return 0x10 if self.bench.has("port-errors") else 0
        afu_id = 0 if self.in_reset else self.afu_id
        return {
            0: header(4, 1),
            0x18: AFU if self.shows_afu else 0,
            0x30: self.number | 256 << 8,
            0x38: self.in_reset | self.acknowledged << 4,
            PORT_ERRORS: header(3, 0x10, is_last=True),
            AFU: header(1, 0, is_last=True),
            AFU + 0x08: afu_id & ALL_ONES,
            AFU + 0x10: afu_id >> 64,
        }.get(offset, 0)

    def write(self, offset: int, value: int) -> None:
        if offset == PORT_ERRORS + 0x10 and value and self.bench.take("port-errors"):
            self.bench.saw(f"port {self.number} errors cleared")
        if offset != 0x38:
            return
        if self.in_reset != bool(value & 1):
            self.bench.saw(f"port {self.number} {'in' if value & 1 else 'out of'} reset")
        self.in_reset = bool(value & 1)
        is_deaf = self.bench.has("miss-resets-" + self.mark)
        self.acknowledged = self.in_reset and not is_deaf and not self.bench.take("miss-reset")


class Engine:
    def __init__(self, bench: Bench, ports: list[Port]) -> None:
        self.bench = bench
        self.ports = ports
        self.control = 0
        self.errors = 0
        self.payload = bytearray()

    def read(self, offset: int) -> int:
        has = self.bench.has
        if offset == PR + 0x08:
            return self._read_control()
        if offset == THERMAL + 0x10:
            return 110 if has("hot") else 41
        if offset == ERRORS + 0x10:
            return 0x4 if has("engine-errors") or has("lasting-engine-errors") else 0
        if offset == MEMORY + 0x08:
            return (1 if has("uncalibrated") else CHANNELS) | has("slow-clear") << 16
        if offset in range(0x38, 0x38 + 8 * len(self.ports), 8):
            return 1 << 60 | (FIRST_PORT_BAR + (offset - 0x38) // 8) << 32
        return {
            0: header(4, 0),
            0x30: len(self.ports) << 17,
            0x60: 0x0202000200000237,
            THERMAL: header(3, 1),
            THERMAL + 0x20: 1,
            POWER: header(3, 2),
            POWER + 0x08: 23,
            ERRORS: header(3, 4),
            PR: header(3, 5),
            PR + 0x10: 0x1FF | bool(self.errors) << 16,
            PR + 0x20: self.errors,
            PR + 0xA8: INTERFACE & ALL_ONES,
            PR + 0xB0: INTERFACE >> 64,
            MEMORY: header(3, 9, is_last=True),
            MEMORY + 0x10: CHANNELS,
        }.get(offset, 0)

    def write(self, offset: int, value: int) -> None:
        if offset == PR + 0x18:
            self.payload += (value & 0xFFFFFFFF).to_bytes(4, "little")
        elif offset == PR + 0x08:
            self._write_control(value)
        elif offset == PR + 0x20:
            self.errors &= ~value
        elif offset == ERRORS + 0x10 and self.bench.take("engine-errors"):
            self.bench.saw("engine errors cleared")
        elif offset == MEMORY + 0x10:
            self.bench.saw(f"clear {value.bit_length() - 1}")

    def _write_control(self, value: int) -> None:
        self.control = value & ~PR_RESET_DONE
        if value & PR_RESET:
            self.control = PR_RESET | PR_RESET_DONE
            self.errors = 0
            self.payload.clear()
        elif value & PR_PUSHED and self._is_stalled():
            self.bench.saw(f"stalled on {mark_of(self.payload)}")

    def _is_stalled(self) -> bool:
        return self.bench.has("stall") or self.bench.has("stall-" + mark_of(self.payload))

    def _read_control(self) -> int:
        if self.control & PR_PUSHED and not self._is_stalled():
            self._configure(self.ports[self.control >> 7 & 7])
            self.control &= ~(PR_START | PR_PUSHED)
        return self.control

    def _configure(self, port: Port) -> None:
        mark = mark_of(self.payload)
        if not port.in_reset:
            self.bench.saw(f"port {port.number} was written while it ran")
        if mark.startswith("corrupt"):
            self.errors = CRC_ERROR
            self.bench.saw(f"port {port.number} rejected {mark}")
            return
        port.afu_id = int(self.payload[-32:], 16)
        port.mark = mark
        digest = hashlib.sha256(self.payload).hexdigest()[:8]
        self.bench.saw(f"port {port.number} load {mark} {digest}")


class DflFunction(Function):
    def __init__(self, place: str, ids: tuple[int, int, int], bench: Bench,
                 blocks: dict[int, Engine | Port]) -> None:
        super().__init__(place, ids, dict.fromkeys(blocks, BAR_SIZE))
        self.bench = bench
        self.blocks = blocks

    def read(self, bar: int, offset: int, size: int) -> int:
        if self.bench.has("all-ones"):
            return ALL_ONES
        return self.blocks[bar].read(offset & ~7) >> 8 * (offset & 7)

    def write(self, bar: int, offset: int, size: int, value: int) -> None:
        if not self.bench.has("all-ones"):
            self.blocks[bar].write(offset, value)


def card(place: str, ids: tuple[int, int, int], bench: Bench, ports: list[Port]) -> Function:
    blocks: dict[int, Engine | Port] = {0: Engine(bench, ports)}
    blocks.update(enumerate(ports, FIRST_PORT_BAR))
    return DflFunction(place, ids, bench, blocks)
