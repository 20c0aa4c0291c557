"""A schema has a `$ref` to a network address.

Under 2026-07-28, clients and servers must not fetch such a reference by default, and should reject a schema that they
cannot resolve. The tool may be left out, or its results refused.

Copy the definition into the schema's `$defs`, and refer to it as `#/$defs/Name`.
"""

import re
from collections.abc import Iterator

from codemods.model.usage import named_values, product_mentioning
from codemods.rule import Hit, rule
from codemods.syntax.project import Project

_FOR_MCP = re.compile(r"(input|output|requested)_?schema|json_schema_extra", re.IGNORECASE)
_REMOTE = re.compile(r"https?://(?!json-schema\.org/)")


@rule("MCP614", "external-reference", "warning", "manual")
def check(project: Project) -> Iterator[Hit]:
    paths = project.paths_mentioning("$ref") if project.modules else []
    if not any(_FOR_MCP.search(project.files[path].decode("latin-1")) for path in paths):
        return
    for module in product_mentioning(project, "$ref"):
        for reference in named_values(module, "$ref") if _FOR_MCP.search(module.text) else ():
            if isinstance(address := project.constant(reference.value), str) and _REMOTE.match(address):
                yield Hit(
                    reference.value,
                    "A schema refers to a network address, which clients must not fetch",
                    remedy="Copy the definition into `$defs`.",
                )
