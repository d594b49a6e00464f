# SPDX-License-Identifier: GPL-2.0-or-later
"""Small files that an emulated FPGA takes for a design. No real one would."""

from pathlib import Path

from jtag_chips import NAMED, Altera, Amd, Gowin, Lattice, find_part


def amd_bit(part: str, idcode: int, text: bytes) -> bytes:
    data = bytes.fromhex(f"ffffffff aa995566 30018001 {idcode & 0x0FFFFFFF:08x} 30008001 00000009"
                         f"30004000 {0x50000000 + len(text) // 4:08x}")
    data += text + bytes.fromhex("30008001 00000005 30008001 0000000d 20000000")
    header = bytes.fromhex("00090ff00ff00ff00ff0000001")
    for key, value in zip("abcd", ("emulated", part.lower().removeprefix("xc"), "", "")):
        header += key.encode() + (len(value) + 1).to_bytes(2, "big") + value.encode() + b"\0"
    return header + b"e" + len(data).to_bytes(4, "big") + data


def lattice_bit(idcode: int, text: bytes) -> bytes:
    return (b"\xff\0Emulated\0" + bytes.fromhex(f"ffffffbdb3 3b000000 e2000000 {idcode:08x}") + text
            + bytes.fromhex("5e000000 ffffffff"))


def gowin_fs(idcode: int, text: bytes) -> bytes:
    lines = ["ff" * 20, "ffff", "a5c3", f"06000000{idcode:08x}", "3b000001", text.hex(), "08000000"]
    return "".join(f"{int(line, 16):0{len(line) * 4}b}\n" for line in lines).encode()


def altera_svf(rbf: bytes) -> bytes:
    return (f"SIR 10 TDI (002);\nSDR {len(rbf) * 8} TDI ({rbf[::-1].hex()});\n"
            "SIR 10 TDI (003) TDO (001) MASK (003);\n").encode()


def design_for(name: str, design: str) -> tuple[str, bytes]:
    """Gives the extension too."""
    part = find_part(name)
    text = (NAMED + design.encode() + b"\n").ljust(256, b"\0")
    rbf = b"\xff" * 32 + b"\x6a" + text
    files = {Amd: ("bit", amd_bit(name, part.idcode, text)),
             Lattice: ("bit", lattice_bit(part.idcode, text)),
             Gowin: ("fs", gowin_fs(part.idcode, text)),
             Altera: ("svf", altera_svf(rbf)) if name.startswith("10M") else ("rbf", rbf)}
    return files[part.family]


def write_bundle(folder: Path, parts: list[str]) -> None:
    """The design is named after the folder. Each image is for the model of its part."""
    folder.mkdir()
    lines = ["version: 1", "images:"]
    for part in dict.fromkeys(parts):
        extension, data = design_for(part.upper(), folder.name)
        (folder / f"{part}.{extension}").write_bytes(data)
        lines.append(f"  - {{file: {part}.{extension}, model: {part}}}")
    (folder / "bundle.yaml").write_text("\n".join(lines) + "\n")
