"""Runs in an SDK's environment: imports the modules named, then forks for each caller until its own input closes."""

import argparse
import atexit
import contextlib
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
import types
import warnings
from pathlib import Path

OPTIONS = argparse.ArgumentParser(prog="warm python")
OPTIONS.add_argument("-B", "-u", action="store_true")
OPTIONS.add_argument("-W", action="append", default=[])
OPTIONS.add_argument("-c", nargs=argparse.REMAINDER)
OPTIONS.add_argument("-m", nargs=argparse.REMAINDER)
OPTIONS.add_argument("script", nargs=argparse.REMAINDER)


def main(address, *modules):
    for module in modules:
        # The list is for every release of an SDK.
        with contextlib.suppress(ImportError), warnings.catch_warnings(record=True):
            importlib.import_module(module)
    gc.freeze()
    listener = socket.create_server(address, family=socket.AF_UNIX)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    listener.close()
                    supervise(connection)
                finally:
                    os._exit(1)
    os._exit(0)


def supervise(connection):
    """Only a parent learns how a process ended, and only another process can end one that is stuck."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    incoming = connection.makefile("rb")
    request = marshal.load(incoming)
    if not (worker := os.fork()):
        incoming.close()
        connection.close()
        os._exit(exit_status(*request))
    os.closerange(0, 3)

    def obey():
        with contextlib.suppress(OSError):
            while number := incoming.read(1):
                os.kill(worker, number[0])
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=obey, daemon=True).start()
    connection.sendall(marshal.dumps(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])))


def exit_status(arguments, directory, environment):
    """Ends as Python does, short of freeing every object, which would copy each page that the fork shares."""
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", buffering=1, closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    status = 0
    try:
        run(OPTIONS.parse_args(arguments))
    except SystemExit as stop:
        status = stop.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    return status


def run(options):
    sys.dont_write_bytecode = True
    warnings._processoptions(options.W)
    first, *rest = options.c or options.m or options.script
    folder = Path(first).resolve().parent if options.script else Path.cwd()
    sys.path[:0] = [str(folder), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    if "fastmcp" in sys.modules and sets_fastmcp_variables(folder):
        for name in [name for name in sys.modules if name.partition(".")[0] == "fastmcp"]:
            del sys.modules[name]
    sys.argv = ["-c" if options.c else first, *rest]
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    if options.m:
        runpy._run_module_as_main(first)
    elif options.c:
        exec(first, vars(module))
    else:
        module.__file__ = os.path.abspath(first)
        exec(compile(Path(first).read_bytes(), module.__file__, "exec"), vars(module))


def sets_fastmcp_variables(folder):
    """`fastmcp` reads its settings as it is imported, so then it has to be imported again."""
    changed = {name for name, _ in os.environ.items() ^ INHERITED.items()}
    in_code = (b"FASTMCP_" in path.read_bytes() for path in folder.glob("*.py"))
    return any(name.upper().startswith("FASTMCP_") for name in changed) or Path(".env").exists() or any(in_code)


if __name__ == "__main__":
    INHERITED = dict(os.environ)
    main(*sys.argv[1:])
