import pytest

from tests.codemods.harness import findings, fix, project, run

HEAD = "from mcp import McpError\nfrom mcp.types import ErrorData\n\n"


def test_a_named_code_is_raised_anew_and_checks_accept_both(tmp_path):
    files = {
        "codes.py": "NO_SUCH_RESOURCE = -32002\nNOT_INITIALIZED = -32002\n",
        "server.py": HEAD
        + """\
import codes
from codes import NO_SUCH_RESOURCE

def read():
    raise McpError(ErrorData(code=NO_SUCH_RESOURCE, message="gone"))

def is_missing_resource(code):
    match code:
        case -32002:
            matched = True
        case _:
            matched = False
    return [matched, code == codes.NO_SUCH_RESOURCE, code in {-32002, 5}, not code != -32002]

try:
    read()
except McpError as error:
    print(error.error.code, codes.NOT_INITIALIZED)
print(all(is_missing_resource(-32002)), all(is_missing_resource(-32602)), any(is_missing_resource(-1)))
""",
    }
    assert fix(project(tmp_path, files)) == []
    assert run(tmp_path, "mcp2") == "-32602 -32002\nTrue True False\n"


def test_a_literal_becomes_the_sdks_constant(tmp_path):
    fix(project(tmp_path, HEAD + 'raise McpError(ErrorData(code=-32002, message="Resource not found"))\n'))
    assert 'MCPError(code=INVALID_PARAMS, message="Resource not found")' in (tmp_path / "server.py").read_text()


def test_a_check_that_the_new_code_would_make_ambiguous_is_reported(tmp_path):
    body = """\
def explain(error: McpError):
    if error.error.code == -32002:
        return "resource not found"
    if error.error.code == -32602:
        return "bad arguments"
"""
    assert [each.code for each in fix(project(tmp_path, HEAD + body))] == ["MCP431"]


@pytest.mark.parametrize(
    "body",
    [
        'raise McpError(ErrorData(code=-32002, message="Server not initialized"))',
        'BUSY = -32002\nraise McpError(ErrorData(code=BUSY, message="Try later"))',
        "offset = -32002\nprint(offset == -32002, 5 - 32002)",
    ],
)
def test_other_meanings_are_left_alone(tmp_path, body):
    assert findings(project(tmp_path, HEAD + body + "\n"), "MCP431") == []
