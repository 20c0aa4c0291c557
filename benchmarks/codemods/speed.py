"""Time and memory of `migrate scan` and `migrate fix`.

python benchmarks/codemods/speed.py                                  generated code, and ten times as much of it
python benchmarks/codemods/speed.py FOLDER [--scan CMD] [--fix CMD]  a project, taking turns with other tools' commands
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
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
SERVER = """from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

mcp = FastMCP("big")


class Sure(BaseModel):
    sure: bool
"""
ASKING = """

@mcp.tool()
async def ask_{n}(name: str, ctx: Context) -> str:
    answer = await ctx.elicit(f"Drop {{name}}?", Sure)
    return "dropped" if answer.action == "accept" else "kept"
"""


def packages(folder: Path, lines: int) -> None:
    """Each has one server, and twenty modules that use no SDK."""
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


def questions(folder: Path, count: int) -> None:
    (folder / "server.py").write_text(SERVER + "".join(ASKING.format(n=n) for n in range(count)))


def table(folder: Path, rows: int) -> None:
    """A server file that is mostly data, 50 bytes to a row."""
    body = "".join(f'    {{"id": {n:6}, "name": "row {n:6}", "on": True}},\n' for n in range(rows))
    (folder / "server.py").write_text(f"{SERVER}\n\nROWS = [\n{body}]\n{ASKING.format(n=0)}")


WORKLOADS: dict[str, tuple[Callable[[Path, int], None], int]] = {
    "lines": (packages, 100_000),
    "questions": (questions, 50),
    "rows": (table, 2_000),
}


def measure(command: list[str], source: Path) -> tuple[float, float]:
    """Seconds and peak megabytes, on a fresh copy."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(source, Path(scratch, "copy"))
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=copy, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if (code := os.waitstatus_to_exitcode(status)) not in (0, 1):
            sys.exit(f"{shlex.join(command)} ended with status {code}")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def ours(command: str) -> list[str]:
    return [sys.executable, "-m", "migrate", command, "."]


def summary(runs: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def growth(rounds: int) -> None:
    for unit, (generate, smallest) in WORKLOADS.items():
        first: dict[str, float] = {}
        for size in (smallest, 10 * smallest):
            with tempfile.TemporaryDirectory() as name:
                (folder := Path(name)).joinpath("requirements.txt").write_text("mcp>=1.30,<2\n")
                generate(folder, size)
                for command in ("scan", "fix"):
                    seconds, peak = summary([measure(ours(command), folder) for _ in range(rounds)])
                    ratio = seconds / first.setdefault(command, seconds)
                    print(f"{command:4} {size:>9,} {unit:9} {seconds:6.2f} s {peak:5.0f} MB {ratio:5.1f}x")


def race(command: str, other: str | None, folder: Path, rounds: int) -> None:
    runs, ratios = [], []
    for _ in range(rounds):
        runs.append(measure(ours(command), folder))
        ratios += [runs[-1][0] / measure(shlex.split(other), folder)[0]] if other else []
    beside = f" {statistics.median(ratios):.2f}x ({min(ratios):.2f}x to {max(ratios):.2f}x)" if ratios else ""
    print("{:4} {:6.2f} s {:5.0f} MB".format(command, *summary(runs)) + beside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--scan", metavar="CMD")
    parser.add_argument("--fix", metavar="CMD")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.folder:
        race("scan", options.scan, options.folder, options.rounds)
        race("fix", options.fix, options.folder, options.rounds)
    else:
        growth(options.rounds)


if __name__ == "__main__":
    main()
