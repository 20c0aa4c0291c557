"""One waiting interpreter for each SDK, which lives as long as the process that first asked for it."""

import atexit
import functools
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.environments import ROOT, modules_of, python_with

HERE = Path(__file__).parent
TOOLKIT = ["migrate.cli", "migrate.commands.fix", "migrate.commands.scan", "migrate.commands.verify"]


def warm_python(sdk):
    """Stands in for `python_with(sdk)`."""
    return _stand_in(python_with(sdk), *modules_of(sdk))


def warm_migrate():
    """Stands in for `MIGRATE`."""
    return [_stand_in(sys.executable, *TOOLKIT), "-m", "migrate"]


@functools.cache
def _stand_in(python, *modules):
    home = Path(tempfile.mkdtemp(prefix="warm"))
    command = [python, "-P", HERE / "forking.py", home / "socket", *modules]
    waiting = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(shutil.rmtree, home)
    atexit.register(waiting.communicate)
    assert waiting.stdout.readline() == b"ready\n"
    caller = shlex.join([sys.executable, "-I", "-S", str(HERE / "caller.py"), str(home / "socket")])
    program = home / "python"
    program.write_text(f'#!/bin/sh\nexec {caller} "$@"\n')
    program.chmod(0o755)
    return str(program)
