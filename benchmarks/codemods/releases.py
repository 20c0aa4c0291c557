"""What `migrate fix` does to published servers, as `migrate verify` sees it.

python benchmarks/codemods/releases.py [--keep FOLDER] [LIST]

Each line of the list is a release on PyPI and, after it, options for `migrate verify`. Other people's code is built and
run, so use a machine that you can throw away.
"""

import argparse
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

MIGRATE = [sys.executable, "-m", "migrate"]


def run(folder: Path, *command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def check_out(release: str, folder: Path) -> Path:
    """The release's source, as the one commit of a repository."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    flags = ["--no-deps", "--ignore-requires-python", "--no-binary", release.partition("=")[0]]
    run(folder, sys.executable, "-m", "pip", "download", *flags, release).check_returncode()
    shutil.unpack_archive(next(folder.iterdir()), folder, filter="data")
    project = next(each for each in folder.iterdir() if each.is_dir())
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for step in (["init"], ["add", "--force", "."], [*author, "commit", "--message", release]):
        run(project, "git", *step).check_returncode()
    return project


def try_on(project: Path, options: list[str]) -> tuple[str, int, str]:
    """The verdict, the generated lines, and what the verdict rests on."""
    fixed = run(project, *MIGRATE, "fix", ".")
    generated = sum(len(each.read_bytes().splitlines()) for each in project.rglob("mcp_support.py"))
    if fixed.returncode > 1:
        return "failed", generated, fixed.stderr.strip()[-100:]
    verdict, detail = verify(project, options)
    if fixed.returncode:
        findings = json.loads(run(project, *MIGRATE, "scan", ".", "--output-format", "json").stdout)["findings"]
        codes = sorted({each["code"] for each in findings if each["severity"] == "error"})
        return "flagged", generated, f"{' '.join(codes)}; verify: {verdict}, {detail}"
    return verdict, generated, detail


def verify(project: Path, options: list[str]) -> tuple[str, str]:
    verified = run(project, *MIGRATE, "verify", "--output-format", "json", *options)
    (project.parent / "verify.txt").write_text(verified.stdout + verified.stderr)
    if verified.returncode > 1:
        return "not run", verified.stderr.partition("Error: ")[2].partition("\n")[0][:100]
    report = json.loads(verified.stdout)
    counts = (len(report["coverage"][key]) for key in ("called", "tools", "succeeded"))
    return "same" if report["same"] else "differs", "{} of {} tools called, {} succeeded".format(*counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("list", type=Path, nargs="?", default=Path(__file__).with_suffix(".txt"))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the rewritten projects here")
    arguments = parser.parse_args()
    verdicts: Counter[str] = Counter()
    sizes = []
    with tempfile.TemporaryDirectory() as scratch:
        for release, *options in filter(None, (shlex.split(each, comments=True) for each in arguments.list.open())):
            try:
                project = check_out(release, Path(arguments.keep or scratch, release.partition("=")[0]))
            except subprocess.CalledProcessError:
                print(f"{release:50} has no source that can be downloaded", flush=True)
                continue
            verdict, generated, detail = try_on(project, options)
            verdicts[verdict] += 1
            sizes.append(generated)
            print(f"{release:50} {verdict:8} {generated:5} lines  {detail}", flush=True)
    print(dict(verdicts), f"generated lines: median {statistics.median(sizes)}, most {max(sizes)}")


if __name__ == "__main__":
    main()
