"""The environment variables that a project's files set: .env, Dockerfiles, compose, CI and other deployment files."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from codemods.manifests.commands import is_ci, is_dockerfile
from codemods.outcome import Line

_DOTENV = re.compile(r"\.env(rc|[-_.].*)?|.+\.env(\.\w+)?|env\.(example|sample|template)")
_DEPLOYMENT = re.compile(r".+\.(ya?ml|sh|service|tf)|Procfile|Makefile|[jJ]ustfile|fly\.toml|.*mcp.*\.json")
_VALUE = r"""(?:"([^"\r\n]*)"|'([^'\r\n]*)'|([^\s,"'\]]+))"""
_AFTER_NAME = re.compile(
    rf"""["']?(?:[ \t]*(?:[:?]?=|:)[ \t]*{_VALUE}? | ,?\s+"?value"?[ \t]*[:=][ \t]*{_VALUE} | [ \t]+{_VALUE})?""",
    re.VERBOSE,
)


class Variable(NamedTuple):
    name: str
    value: str | None
    """None if it comes from elsewhere. It may be a secret, so it belongs in no message."""
    where: Line
    """Its text ends with the name."""
    in_ci: bool


def is_dotenv(path: Path) -> bool:
    return _DOTENV.fullmatch(path.name) is not None and path.suffix != ".py"


def may_set_variables(path: Path) -> bool:
    return is_dotenv(path) or is_dockerfile(path) or _DEPLOYMENT.fullmatch(path.name) is not None


def variables(files: Mapping[Path, bytes], prefix: str) -> Iterator[Variable]:
    """Each variable whose name starts with a prefix such as `FASTMCP_`, in any case, as pydantic-settings reads it."""
    named = re.compile(rf"(?i)(?<![\w$./])(?<!\$\{{){prefix}\w+")
    for path in (each for each in files if each.suffix != ".py" and may_set_variables(each)):
        text = files[path].decode(json.detect_encoding(files[path]), "replace")
        text = re.sub(r"\r\n?", "\n", text)
        for name in named.finditer(text):
            lead = text[text.rfind("\n", 0, name.start()) + 1 : name.start()]
            is_name = name[0].isupper() or (is_dotenv(path) and lead.strip() in ("", "export"))
            if is_name and not re.search(r"(?:^|\s)#|\bunset\b", lead):
                after = _AFTER_NAME.match(text, name.end())
                value = after[after.lastindex] if after and after.lastindex else None
                # What stands before the name on a shared line may be another variable's secret.
                shown = "" if "=" in lead or len(lead.split()) > 2 else lead
                where = Line(path, text.count("\n", 0, name.start()) + 1, shown + name[0])
                yield Variable(name[0].upper(), None if value and "$" in value else value, where, is_ci(path))
