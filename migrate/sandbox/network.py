"""Taking the network from this process and all that it starts, and finding where a child listens."""

import ctypes
import os
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

import psutil

_NEW_USERS, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_FLAGS, _UP = 0x8914, 0x1


def leave_network() -> None:
    """Afterwards there is only a loopback interface, and a private one. Must come before the first thread.

    Raises OSError where the system does not allow it, and may then have left the process unfit for other work.
    """
    if sys.platform != "linux":
        raise OSError("only Linux allows it")
    import fcntl

    libc, user, group = ctypes.CDLL(None, use_errno=True), os.getuid(), os.getgid()
    if libc.unshare(_NEW_NETWORK) != 0:
        # Anyone but root needs a user namespace for it, in which they stay who they are.
        if libc.unshare(_NEW_USERS | _NEW_NETWORK) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def listening() -> list[tuple[str, int]]:
    """The addresses on which this process's descendants accept TCP connections."""
    found = set()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found |= {
                (each.laddr.ip, each.laddr.port) for each in child.net_connections("tcp") if each.status == "LISTEN"
            }
    return sorted(found)
