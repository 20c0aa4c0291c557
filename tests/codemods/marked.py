"""Sources that say what is expected: `# MCP601 error` at the end of each line that gets a finding."""

import re

from tests.codemods.harness import MODERN, findings, project


def assert_marked(folder, files, pin=MODERN):
    """Every finding of the rules that only report is marked, and every mark has its finding."""
    project(folder, files, pin)
    expected = [
        (path.name, number, code, severity)
        for path in folder.rglob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        for code, severity in re.findall(r"# (MCP\d+) (\w+)", line)
    ]
    found = findings(folder, "MCP6", "MCP7")
    assert sorted((each.path.name, each.line, each.code, each.severity) for each in found) == sorted(expected)
    assert all(each.remedy or each.fix == "safe" for each in found)
    return found
