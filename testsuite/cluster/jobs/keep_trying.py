#!/usr/bin/python3 -IS
# SPDX-License-Identifier: GPL-2.0-or-later
"""keep_trying.py ADDRESS:PORT: prints five times a second whether a datagram gets there.

reach.py would not do in a loop. Cut off after it has connected, it waits for good, and its last
"open" then looks like a leak.
"""

import socket
import sys
import time

host, port = sys.argv[1].split(":")
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
    while True:
        try:
            own.sendto(b"probe\n", (host, int(port)))
            print("open", flush=True)
        except PermissionError:
            print("denied", flush=True)
        time.sleep(0.2)
