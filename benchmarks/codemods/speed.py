"""Time and memory of `migrate scan` and `migrate fix`, on a generated codebase and on one ten times its size.

python benchmarks/codemods/speed.py [--lines 100000] [--rounds 3]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/bookshelf/server.py"
MODULES_IN_A_PACKAGE = 20
FUNCTION = '''
def step_{n}(items: list[dict[str, int]], limit: int = {n}) -> dict[str, int]:
    """Add up what is under the limit."""
    totals: dict[str, int] = {{}}
    for item in items:
        for key, value in item.items():
            if value < limit and not key.startswith("_"):
                totals[key] = totals.get(key, 0) + value
    return totals

'''


def generate(folder: Path, lines: int) -> int:
    """Packages of one server and twenty modules that use no SDK. Returns the number of lines written."""
    (folder / "pyproject.toml").write_text('[project]\nname = "big"\nversion = "1"\ndependencies = ["mcp>=1.30,<2"]\n')
    plain = "".join(FUNCTION.format(n=n) for n in range(24))
    written = 0
    while written < lines:
        package = folder / "big" / f"part{written}"
        package.mkdir(parents=True)
        files = {f"module{n}.py": f"from . import module{max(0, n - 1)}\n{plain}" for n in range(MODULES_IN_A_PACKAGE)}
        files |= {"__init__.py": "", "../__init__.py": "", "server.py": EXAMPLE.read_text() + plain}
        for name, text in files.items():
            (package / name).write_text(text)
            written += text.count("\n")
    return written


def measure(command: str, source: Path) -> tuple[float, float]:
    """Seconds and peak megabytes, on a fresh copy."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(source, Path(scratch, "copy"))
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "migrate", command, "."], cwd=copy, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) != (command == "scan"):
            sys.exit(f"migrate {command} ended with the unexpected status {os.waitstatus_to_exitcode(status)}")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    first: dict[str, float] = {}
    for lines in (options.lines, 10 * options.lines):
        with tempfile.TemporaryDirectory() as folder:
            written = generate(Path(folder), lines)
            for command in ("scan", "fix"):
                times, peaks = zip(*(measure(command, Path(folder)) for _ in range(options.rounds)), strict=True)
                seconds = statistics.median(times)
                growth = seconds / first.setdefault(command, seconds)
                print(f"{command:4} {written:>9,} lines {seconds:6.2f} s {max(peaks):5.0f} MB {growth:5.1f}x")


if __name__ == "__main__":
    main()
