# SPDX-License-Identifier: GPL-2.0-or-later
"""Emulated FPGAs as JTAG sees them: their instructions, their status, and what they make of a load.

They run no logic. Bits are strings of 0 and 1, in the order in which they pass a pin.
"""

from collections.abc import Callable
from typing import NamedTuple

NAMED = b"An emulated bitstream: "
CORRUPT = b"A corrupt bitstream"


def bits_of(number: int, length: int) -> str:
    """The lowest bit comes first."""
    return f"{number:0{length}b}"[::-1]


def number_of(bits: str) -> int:
    return int(bits[::-1] or "0", 2)


def bytes_of(bits: str) -> bytes:
    """Takes the highest bit of each byte to come first."""
    count = len(bits) // 8
    return int(bits[:count * 8] or "0", 2).to_bytes(count, "big")


class Board(NamedTuple):
    log: Callable[[str], None]
    # Waits while the board has the fault that hangs, and tells whether it has the other.
    fails: Callable[[str, str], bool]


class Device:
    """A processor that has only an IDCODE, as a Zynq's has for our purposes."""

    length = 4
    IDCODE = 0xE

    def __init__(self, idcode: int) -> None:
        self.idcode = idcode
        self.instruction = self.IDCODE

    def capture_instruction(self) -> int:
        return 1

    def capture_data(self) -> str:
        return bits_of(self.idcode, 32) if self.instruction == self.IDCODE else "0"

    def take_instruction(self, code: int) -> None:
        self.instruction = code

    def take_bits(self, bits: str) -> None:
        """Sees all that is shifted into its data register."""

    def take_data(self, bits: str) -> None:
        """Sees what is in that register at the end."""


class Fpga(Device):
    LOAD = 0
    FLASH: tuple[int, ...] = ()

    def __init__(self, idcode: int, board: Board) -> None:
        super().__init__(idcode)
        self.board = board
        self.is_done = False
        self.received: list[str] = []

    def take_bits(self, bits: str) -> None:
        if self.instruction == self.LOAD:
            self.received.append(bits)

    def take_instruction(self, code: int) -> None:
        if code in self.FLASH:
            self.board.log("flash")
        self.instruction = code

    def erase(self) -> None:
        self.received = []
        if not self.board.fails("wipe-hang", "wipe-error"):
            self.is_done = False
            self.board.log("blank")

    def read_image(self, bits: str) -> bytes | None:
        """Gives the data from its preamble on, if it is whole and for this part."""
        raise NotImplementedError

    def start(self) -> None:
        bits, self.received = "".join(self.received), []
        if not bits:
            return
        image = self.read_image(bits)
        self.is_done = (not self.board.fails("hang", "load-error") and image is not None
                        and CORRUPT not in image)
        if image is None or not self.is_done:
            self.board.log("refuse")
            return
        name = image.partition(NAMED)[2].partition(b"\n")[0][:100].decode("ascii", "replace")
        self.board.log(f"load {name if name.isprintable() and name else f'{len(image)}-bytes'}")


def from_mark(bits: str, mark: str) -> bytes:
    """Other devices on the chain put bits in front, so the data starts at no fixed place."""
    at = bits.find(f"{int(mark, 16):0{len(mark) * 4}b}")
    return bytes_of(bits[at:]) if at >= 0 else b""


class Amd(Fpga):
    length = 6
    IDCODE, LOAD, JPROGRAM, JSTART = 0x09, 0x05, 0x0B, 0x0C
    FLASH = (0x02,)  # USER1, by which a loader talks to its bridge.

    def capture_instruction(self) -> int:
        return 0x11 | self.is_done << 5

    def take_instruction(self, code: int) -> None:
        super().take_instruction(code)
        if code == self.JPROGRAM:
            self.erase()
        if code == self.JSTART:
            self.start()

    def read_image(self, bits: str) -> bytes | None:
        image = from_mark(bits, "aa995566")
        idcode = (self.idcode & 0x0FFFFFFF).to_bytes(4, "big")
        # A Spartan-3 has its IDCODE in another register.
        checks_part = any(bytes.fromhex(header) + idcode in image
                          for header in ("30018001", "3001c001"))
        return image if checks_part and bytes.fromhex("3000800100000005") in image else None


class Lattice(Fpga):
    length = 8
    IDCODE, LOAD, STATUS, BUSY, ENABLE, ERASE, DISABLE = 0xE0, 0x7A, 0x3C, 0xF0, 0xC6, 0x0E, 0x26
    FLASH = (0x3A, 0x70)
    is_enabled = False

    def capture_data(self) -> str:
        if self.instruction == self.STATUS:
            return bits_of(self.is_done << 8 | self.is_enabled << 9, 32)
        if self.instruction in (self.BUSY, self.ENABLE, self.ERASE):
            return "0" * 8
        return super().capture_data()

    def take_instruction(self, code: int) -> None:
        super().take_instruction(code)
        if code in (self.ENABLE, self.DISABLE):
            self.is_enabled = code == self.ENABLE
        if code == self.DISABLE:
            self.start()

    def take_data(self, bits: str) -> None:
        if self.instruction == self.ERASE and self.is_enabled:
            if number_of(bits) == 1:
                self.erase()
            else:
                self.board.log("flash")

    def read_image(self, bits: str) -> bytes | None:
        image = from_mark(bits, "ffffbdb3")
        checks_part = bytes.fromhex("e2000000") + self.idcode.to_bytes(4, "big") in image
        return image if checks_part and bytes.fromhex("5e000000") in image else None


class Gowin(Fpga):
    length = 8
    IDCODE, LOAD, STATUS, ENABLE, ERASE, END, DISABLE = 0x11, 0x17, 0x41, 0x15, 0x05, 0x09, 0x3A
    FLASH = (0x71, 0x75, 0x3D, 0x16)
    is_enabled = False

    def capture_data(self) -> str:
        if self.instruction == self.STATUS:
            return bits_of(1 << 5 | self.is_enabled << 7 | self.is_done << 13, 32)
        return super().capture_data()

    def take_instruction(self, code: int) -> None:
        super().take_instruction(code)
        if code == self.ERASE and self.is_enabled:
            self.erase()
        if code in (self.END, self.DISABLE):
            self.start()
        if code in (self.ENABLE, self.DISABLE):
            self.is_enabled = code == self.ENABLE

    def read_image(self, bits: str) -> bytes | None:
        image = from_mark(bits, "ffffa5c3")
        checked = int.from_bytes(image[8:12], "big")
        return image if (checked ^ self.idcode) & 0x0FFFFFFF == 0 else None


class Altera(Fpga):
    length = 10
    IDCODE, LOAD, STATUS = 0x006, 0x002, 0x004
    FLASH = (0x00C, 0x00E, 0x2CC)
    # The length of each part's boundary scan, and the place of CONF_DONE in it.
    SCANS = {0x020F30DD: (732, 286), 0x02D020DD: (1485, 19), 0x031050DD: (1500, 0)}

    def capture_data(self) -> str:
        length, place = self.SCANS[self.idcode]
        if self.instruction == self.STATUS:
            return bits_of(self.is_done << place, length)
        return super().capture_data()

    def take_instruction(self, code: int) -> None:
        self.start()
        super().take_instruction(code)
        if code == self.LOAD:
            self.erase()

    def read_image(self, bits: str) -> bytes | None:
        # Here the lowest bit of each byte comes first.
        at = bits.find(bits_of(0x6AFFFF, 24))
        return bytes_of(bits[at:at + (len(bits) - at) // 8 * 8][::-1])[::-1] if at >= 0 else None


class Part(NamedTuple):
    family: type[Fpga]
    idcode: int
    has_processor: bool = False


# A part's name may go on with a package.
PARTS = {
    "xc3s500e": Part(Amd, 0x41C22093), "xc7s50": Part(Amd, 0x0362F093),
    "xc7a35": Part(Amd, 0x0362D093), "xc7a100": Part(Amd, 0x13631093),
    "xc7z010": Part(Amd, 0x13722093, True), "xc7z020": Part(Amd, 0x23727093, True),
    "lfe5u-12": Part(Lattice, 0x21111043), "lfe5u-25": Part(Lattice, 0x41111043),
    "lfe5u-45": Part(Lattice, 0x41112043), "lfe5u-85": Part(Lattice, 0x41113043),
    "gw1nr-9c": Part(Gowin, 0x1100481B), "gw1n-9c": Part(Gowin, 0x1100481B),
    "gw2ar-18": Part(Gowin, 0x0000081B), "gw2a-18": Part(Gowin, 0x0000081B),
    "ep4ce22": Part(Altera, 0x020F30DD), "10cl025": Part(Altera, 0x020F30DD),
    "5cseba6": Part(Altera, 0x02D020DD, True), "10m50d": Part(Altera, 0x031050DD),
}


def find_part(name: str) -> Part:
    for known, part in PARTS.items():
        if name.lower().startswith(known) and not name[len(known):][:1].isdigit():
            return part
    raise SystemExit(f"there is no emulated part '{name}'; they are {', '.join(PARTS)}")


class Chain:
    """A test access port, and the devices from its TDI to its TDO."""

    # Each state's successors, for TMS low and high.
    NEXT = {"reset": ("idle", "reset"), "idle": ("idle", "select-dr"),
            "select-dr": ("capture-dr", "select-ir"), "select-ir": ("capture-ir", "reset")}
    for kind in ("dr", "ir"):
        NEXT |= {f"capture-{kind}": (f"shift-{kind}", f"exit1-{kind}"),
                 f"shift-{kind}": (f"shift-{kind}", f"exit1-{kind}"),
                 f"exit1-{kind}": (f"pause-{kind}", f"update-{kind}"),
                 f"pause-{kind}": (f"pause-{kind}", f"exit2-{kind}"),
                 f"exit2-{kind}": (f"shift-{kind}", f"update-{kind}"),
                 f"update-{kind}": ("idle", "select-dr")}

    def __init__(self, part: Part, board: Board) -> None:
        self.devices = [Device(0x4BA00477)] * part.has_processor + [part.family(part.idcode, board)]
        self.registers = [""] * len(self.devices)
        self.state = "reset"

    def clock(self, tms: str, tdi: str) -> str:
        """Gives TDO. A run of clocks in one state is taken whole."""
        tdo = []
        at = 0
        while at < len(tms):
            stays = self.NEXT[self.state][0] == self.state
            end = (tms.find("1", at) + 1 or len(tms)) if stays else at + 1
            is_shifting = self.state.startswith("shift")
            tdo.append(self.shift(tdi[at:end]) if is_shifting else "1" * (end - at))
            self.enter(self.NEXT[self.state][int(tms[end - 1])])
            at = end
        return "".join(tdo)

    def shift(self, bits: str) -> str:
        for index, device in enumerate(self.devices):
            if self.state == "shift-dr":
                device.take_bits(bits)
            both = self.registers[index] + bits
            bits, self.registers[index] = both[:len(bits)], both[len(bits):]
        return bits

    def enter(self, state: str) -> None:
        self.state = state
        for index, device in enumerate(self.devices):
            if state == "reset":
                device.instruction = device.IDCODE
            elif state == "capture-ir":
                self.registers[index] = bits_of(device.capture_instruction(), device.length)
            elif state == "capture-dr":
                self.registers[index] = device.capture_data()
            elif state == "update-ir":
                device.take_instruction(number_of(self.registers[index]))
            elif state == "update-dr":
                device.take_data(self.registers[index])
