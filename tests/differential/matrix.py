"""Packs features into servers: one for each old SDK, transport and group of features."""

import importlib
import pkgutil
import random
from dataclasses import dataclass
from fnmatch import fnmatch
from string import Template
from textwrap import dedent, indent

from tests.differential import features
from tests.differential.feature import Flavour

PINS = {
    "mcp1.6": "mcp==1.6.0",
    "mcp1.9": "mcp==1.9.4",
    "mcp1.20": "mcp==1.20.0",
    "mcp1": "mcp==1.30.0",
    "fastmcp2": "fastmcp>=2.14,<3",
    "fastmcp3": "fastmcp==3.4.7",
}
NOT_YET_INVENTED = {("mcp1.6", "http")}


@dataclass(frozen=True)
class Subject:
    flavour: Flavour
    line: str
    transport: str
    features: tuple

    def __str__(self):
        more = f"+{len(self.features) - 1}" if len(self.features) > 1 else ""
        return f"{self.flavour.name}/{self.first.name}{more}/{self.line}/{self.transport}"

    @property
    def first(self):
        """The only one, if it has anything to say about the server as a whole."""
        return self.features[0]

    @property
    def files(self):
        first = self.first
        server = Template(_block(first.template or self.flavour.template)).substitute(
            before=_block(first.before),
            options=first.options and f", {first.options}",
            features="\n\n\n".join(_block(each.code) for each in self.features),
            serve=indent(_block(first.serve or self.flavour.serve[self.transport]), "    ").lstrip(),
        )
        return {"requirements.txt": f"{PINS[self.line]}\n", "server.py": f"{server}\n"} | first.files


def _block(code):
    return dedent(code).strip("\n")


def subjects(patterns=(), *, pack=20, seed=0):
    """`patterns` match the start of `flavour/feature/line/transport`. The seed decides who shares a server."""
    for found in pkgutil.iter_modules(features.__path__, f"{features.__name__}."):
        module = importlib.import_module(found.name)
        flavour = module.FLAVOUR
        for line, transport in ((line, transport) for line in flavour.lines for transport in ("stdio", "http", "sse")):
            chosen = [
                each
                for each in module.FEATURES
                if line in (each.lines or flavour.lines) and transport in each.transports
                if _matches(f"{flavour.name}/{each.name}/{line}/{transport}/", patterns)
                if (line, transport) not in NOT_YET_INVENTED
            ]
            shared = [each for each in chosen if each.is_shared]
            random.Random(seed).shuffle(shared)
            groups = [shared[start : start + pack] for start in range(0, len(shared), pack)]
            groups += [[each] for each in chosen if not each.is_shared]
            yield from (Subject(flavour, line, transport, tuple(group)) for group in groups)


def _matches(name, patterns):
    return not patterns or any(fnmatch(name, f"{pattern}/*") for pattern in patterns)
