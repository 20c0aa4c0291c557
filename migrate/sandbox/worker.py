"""Doing a piece of work in a process of its own, which has none of the user's variables and no network.

The client has to be in there with the servers, or it could not reach one that listens on HTTP.
"""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from migrate.failure import Failure
from migrate.sandbox.network import leave_network
from migrate.terminal import Progress

Result = TypeVar("Result")

HARMLESS = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH")
FOR_WINDOWS = ("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT")
FOR_TLS = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")

_START = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); from migrate.sandbox.worker import serve; serve()"


class _NoIsolation(Exception):
    pass


def run_apart(work: Callable[[Progress], Result], progress: Progress, *, offline: bool) -> tuple[Result, str | None]:
    """Gives the result, and why the work had a network if it was not to have one. `work` must be fit for pickle."""
    try:
        return _run(work, progress, offline), None
    except _NoIsolation as refusal:
        progress(f"This system cannot take the network from the servers ({refusal})")
        return _run(work, progress, False), str(refusal)


def _run(work: Callable[[Progress], Result], progress: Progress, offline: bool) -> Result:
    variables: Mapping[str, str] = {
        name: os.environ[name] for name in HARMLESS + FOR_WINDOWS + FOR_TLS if name in os.environ
    }
    words = [sys.executable, "-I", "-c", _START, json.dumps([os.path.abspath(entry) for entry in sys.path if entry])]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables) as worker:
        assert worker.stdin and worker.stdout
        with worker.stdin:
            pickle.dump((offline, pickle.dumps(work)), worker.stdin)
        while worker.stdout.peek(1):  # type: ignore[attr-defined]
            kind, value = pickle.load(worker.stdout)
            if kind == "progress":
                progress(value[0], minor=value[1])
            elif kind == "raise":
                raise value
            else:
                result: Result = value
                return result
    raise Failure(f"the process that runs the servers ended with status {worker.returncode}")


def serve() -> None:
    channel, sys.stdout = sys.stdout.buffer, sys.stderr

    def tell(kind: str, value: Any) -> None:
        pickle.dump((kind, value), channel)
        channel.flush()

    offline, work = pickle.load(sys.stdin.buffer)
    try:
        if offline:
            leave_network()
    except OSError as error:
        return tell("raise", _NoIsolation(error.strerror or str(error)))
    try:
        tell("result", pickle.loads(work)(lambda text, minor=False: tell("progress", (text, minor))))
    except Failure as failure:
        tell("raise", failure)
    except (KeyboardInterrupt, BrokenPipeError):
        os._exit(1)
