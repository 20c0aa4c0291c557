"""The description of the pull request that carries a fix."""

import shlex
import tomllib
from contextlib import suppress
from pathlib import Path

from migrate.checkout.files import relative
from migrate.output.markdown import by_rule, from_template
from migrate.output.report import Report
from migrate.terminal import printable


def pull_request(report: Report, root: Path) -> str:
    remaining = [finding for _, findings in by_rule(report, report.findings) for finding in findings]
    one_instance = [finding for finding in remaining if report.rules[finding.code].one_instance]
    text = from_template(
        "pull_request.md.jinja",
        report=report,
        fixed=by_rule(report, report.outcome.fixed),
        created=sorted(change.path for change in report.outcome.changes if change.before is None),
        left=[finding for finding in remaining if finding.severity == "error" or finding not in one_instance],
        one_instance=one_instance,
        before=_server_command(report, root, "../before/"),
        after=_server_command(report, root, ""),
    )
    return text + "\n"


def _server_command(report: Report, root: Path, checkout: str) -> str:
    """A best guess at how the server starts, as one shell word."""
    changes = [change for change in report.outcome.changes if change.path.suffix == ".py"]
    programs = [change.path for change in changes if b"__main__" in change.after] or [root / "SERVER.py"]
    program = min(programs, key=lambda path: (path.name.startswith("test"), len(path.parts), path))
    if script := _console_script([root, *(folder for change in changes for folder in change.path.parents)], root):
        words = [f"{checkout}.venv/bin/{script}"]
    else:
        words = [f"{checkout}.venv/bin/python", checkout + relative(program, root)]
    return printable(shlex.quote(shlex.join(words)))


def _console_script(folders: list[Path], root: Path) -> str | None:
    for folder in dict.fromkeys(folders):
        if folder.is_relative_to(root):
            with suppress(OSError, ValueError, KeyError, TypeError):
                scripts = tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))["project"]["scripts"]
                return min(map(str, scripts), key=lambda name: "mcp" not in name and "server" not in name)
    return None
