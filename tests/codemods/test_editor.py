from pathlib import Path

import libcst as cst

from codemods.editing.editor import Editor
from codemods.syntax.project import Project


def test_an_import_stays_when_code_before_its_use_is_quoted_elsewhere():
    path = Path("/p/server.py")
    project = Project({path: b"import anyio\nimport mcp\nfirst = anyio.old\nsecond = mcp\nanyio.run()\n"})
    editor, (first, second) = Editor(project), project.modules[0].nodes(cst.Assign)
    editor.replace(first.value, editor.text(second.value))
    assert editor.finish()[path] == b"import anyio\nimport mcp\nfirst = mcp\nsecond = mcp\nanyio.run()\n"
