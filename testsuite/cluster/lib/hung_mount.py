# SPDX-License-Identifier: GPL-2.0-or-later
"""A file system that never answers, for as long as this program runs.

hung_mount.py FOLDER READY-FILE killable      as a server that is down
hung_mount.py FOLDER READY-FILE unkillable    whoever asks it anything outlives SIGKILL
"""

import ctypes
import os
import signal
import struct
import sys
from pathlib import Path

folder, ready, kind = sys.argv[1:]
fuse = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={fuse},rootmode=40000,user_id=0,group_id=0,allow_other"
if ctypes.CDLL(None).mount(b"hung", folder.encode(), b"fuse", 0, options.encode()) != 0:
    sys.exit("cannot mount FUSE")
if kind == "unkillable":
    (request,) = struct.unpack_from("Q", os.read(fuse, 1 << 20), 8)
    os.write(fuse, struct.pack("IiQ IIIIHHI", 40, 0, request, 7, 22, 0, 0, 0, 0, 4096))
Path(ready).touch()
# The kernel lets no signal end the wait for a request that has been read.
while kind == "unkillable":
    os.read(fuse, 1 << 20)
    Path(ready).write_text("asked")
signal.pause()
