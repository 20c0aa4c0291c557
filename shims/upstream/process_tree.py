"""Ending a server together with everything that it started, however this process itself ends."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from shims.upstream.transport import GRACE_SECONDS

# Nothing in a process runs when it is killed outright, but its pipes close. The watchdog keeps the list of live
# process groups that it was last sent, and ends them when its input closes. A shell costs a tenth of a second Python.
_WATCHDOG = f"""
trap '' HUP INT TERM
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done
sleep {GRACE_SECONDS}
for group in $groups; do kill -s KILL -- "-$group"; done
"""

_groups: set[int] = set()
_watchdog: subprocess.Popen[bytes] | None = None


class ProcessTree:
    """A child that leads its own process group, and its descendants."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        _groups.add(pid)
        _tell_watchdog()

    def terminate(self) -> None:
        self._signal(force=False)

    def kill(self) -> None:
        self._signal(force=True)
        # The system may now give the group's number to another process.
        _groups.discard(self._pid)
        _tell_watchdog()

    def _signal(self, *, force: bool) -> None:
        if self._pid not in _groups:
            return
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(self._pid)], capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL if force else signal.SIGTERM)


def _tell_watchdog() -> None:
    global _watchdog
    if sys.platform == "win32":
        return
    # An image without a shell has no watchdog, but there the container's end takes the children with it.
    with suppress(OSError):
        if _watchdog is None or _watchdog.poll() is not None:
            _watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
        assert _watchdog.stdin
        _watchdog.stdin.write(f"{' '.join(map(str, _groups))}\n".encode())
