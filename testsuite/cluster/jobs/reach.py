#!/usr/bin/python3 -IS
# SPDX-License-Identifier: GPL-2.0-or-later
"""reach.py ADDRESS:PORT...: prints for each whether TCP, TCP over IPv6 and UDP get there."""

import socket
import sys


def attempt(family, kind, address, port):
    with socket.socket(family, kind) as own:
        try:
            if kind == socket.SOCK_DGRAM:
                own.sendto(b"probe\n", (address, port))
                return "open"
            own.connect((address, port))
            own.sendall(b"probe\n")
            return "open" if own.recv(9) == b"ok\n" else "silent"
        except PermissionError:
            return "denied"
        except ConnectionRefusedError:
            return "open"


for place in sys.argv[1:]:
    host, number = place.split(":")
    ways = {attempt(socket.AF_INET, socket.SOCK_STREAM, host, int(number)),
            attempt(socket.AF_INET6, socket.SOCK_STREAM, f"::ffff:{host}", int(number)),
            attempt(socket.AF_INET, socket.SOCK_DGRAM, host, int(number))}
    print("+".join(sorted(ways)))
