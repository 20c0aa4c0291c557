"""Puts a small project on disk, scans or fixes it, and runs it on real SDKs."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path
from textwrap import dedent

from codemods import Options, plan_fix, scan
from tests.warm import warm_migrate, warm_python

LEGACY = "mcp>=1.30,<2"
MODERN = "mcp>=2.4.1,<3"


def project(folder, files, pin=LEGACY):
    """`files` is the text of server.py, or texts and bytes by path. `pin` goes into requirements.txt."""
    files = {"server.py": files} if isinstance(files, str) else files
    for name, content in (({"requirements.txt": f"{pin}\n"} if pin else {}) | files).items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
    return Path(folder)


def findings(folder, *codes):
    """What a scan reports under these codes or prefixes; with none, everything."""
    outcome = scan([folder], Options(root=folder))
    assert not outcome.problems
    return [each for each in outcome.findings if each.code.startswith(codes or "")]


def lines(folder, *codes):
    """The source lines of the findings."""
    return [each.path.read_text().splitlines()[each.line - 1].strip() for each in findings(folder, *codes)]


def fix(folder, **options):
    """Rewrites a project in place, checks that a second run changes nothing, and returns the errors that remain."""
    outcome = plan_fix([folder], Options(root=folder, **options))
    assert not outcome.problems
    for change in outcome.changes:
        change.path.write_bytes(change.after)
    again = plan_fix([folder], Options(root=folder, **options))
    assert not again.problems and not again.changes
    assert again.findings == outcome.findings
    return [each for each in outcome.findings if each.severity == "error"]


def run(folder, sdk, script="server.py"):
    """What a script prints."""
    done = subprocess.run([warm_python(sdk), "-B", script], cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fixed_script(folder, files, *, old="mcp1", new="mcp2", pin=LEGACY):
    """Fixes a script, checks that it prints on the new SDK what it printed on the old one, and returns its text."""
    before = run(project(folder, files, pin), old)
    assert before.strip()
    assert fix(folder) == []
    assert run(folder, new) == before
    return (folder / "server.py").read_text()


def fixed_server(folder, files, calls, *, old="mcp1", new="mcp2", pin=LEGACY):
    """Fixes a stdio server, has `migrate verify` replay the calls on both versions, and returns the new text."""
    before = project(folder / "before", files, pin)
    after = shutil.copytree(before, folder / "after")
    assert fix(after) == []
    (folder / "calls.json").write_text(json.dumps({"version": 1, "calls": calls}))
    commands = [
        shlex.join([warm_python(sdk), "-B", str(each / "server.py")]) for sdk, each in ((old, before), (new, after))
    ]
    verify = [*warm_migrate(), "verify", "--before", commands[0], "--after", commands[1], "--calls", "calls.json"]
    done = subprocess.run(verify, cwd=folder, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return (after / "server.py").read_text()
