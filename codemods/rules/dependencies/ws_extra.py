"""`mcp` 2.x has no `ws` extra.

The WebSocket transport was never part of the specification, and left the SDK with its extra. Installers warn about an
extra that they do not know, and no longer install `websockets`.

The fix drops the extra. If the project imports `websockets` itself, MCP006 declares it.
"""

from collections.abc import Iterator

from codemods.manifests.edits import set_extras
from codemods.manifests.formats import Manifest
from codemods.manifests.manifest import Declaration, Span
from codemods.model.settings import settings
from codemods.rule import Hit, rule
from codemods.syntax.project import Project


@rule("MCP003", "ws-extra", "warning", "safe")
def check(project: Project) -> Iterator[Hit]:
    message = "`mcp` 2.x has no `ws` extra"
    for setting in settings(project):
        for pin in setting.pins:
            if pin.name != "mcp" or "ws" not in pin.extras or not setting.manifest:
                continue
            if _drop(setting.manifest, pin):
                yield Hit(setting.line(pin.span), message, setting.change_declaration(pin, _drop))
            else:
                yield Hit(setting.line(pin.span), message, remedy='Remove "ws" from `extras`.')


def _drop(manifest: Manifest, pin: Declaration) -> dict[Span, str]:
    return set_extras(pin, pin.extras - {"ws"})
