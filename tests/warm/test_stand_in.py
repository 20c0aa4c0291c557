"""The stand-in does what the interpreter does."""

import os
import signal
import subprocess

import pytest

from tests.environments import python_with
from tests.warm import warm_python

SCRIPT = """
import atexit, os, sys, beside
atexit.register(print, "last")
print(__name__, __file__, sys.argv, os.getcwd(), os.environ["COLOUR"], input())
print("aside", file=sys.stderr)
sys.exit(3)
"""


@pytest.mark.parametrize("arguments", [["-B", "main.py", "-c", "x"], ["-W", "ignore", "-m", "main", "--flag"]])
def test_arguments_directory_environment_stdio_and_status(tmp_path, arguments):
    (tmp_path / "main.py").write_text(SCRIPT)
    (tmp_path / "beside.py").touch()
    options = {"cwd": tmp_path, "env": {"COLOUR": "teal"}, "input": b"hello\n", "capture_output": True}
    cold, warm = (subprocess.run([python("mcp2"), *arguments], **options) for python in (python_with, warm_python))
    assert (warm.returncode, warm.stdout, warm.stderr) == (3, cold.stdout, b"aside\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_fork(number):
    command = [warm_python("mcp2"), "-c", "import time; print('up'); time.sleep(600)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == (b"", -number)


def test_fastmcp_reads_its_settings_again():
    command = [warm_python("fastmcp4"), "-c", "import fastmcp; print(fastmcp.settings.port)"]
    assert subprocess.check_output(command, env=os.environ | {"FASTMCP_PORT": "81"}) == b"81\n"
