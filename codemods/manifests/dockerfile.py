"""What a Dockerfile says about the Python version, the packages that it installs and the files that it copies."""

import re
from pathlib import Path

from codemods.manifests.manifest import Manifest, Shipped, Span

_NAME = re.compile(r"(?:Docker|Container)file(?:\.(?!py$|dockerignore$|md$)[\w-]+)?|.+\.[Dd]ockerfile")
_INSTRUCTION = re.compile(r"(?im)^[ \t]*(FROM|RUN|COPY|ADD)[ \t]((?:.*\\\r?\n)*.*)")
_INSTALL = re.compile(r"""\bpip3?[ \t]+install\b((?:"[^"\n]*"|'[^'\n]*'|[^"'&|;#])*)""")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s\\"',\[][^\s\\"']*)""")


def is_dockerfile(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def read(manifest: Manifest) -> None:
    for instruction in _INSTRUCTION.finditer(manifest.text):
        keyword, rest = instruction[1].upper(), Span(*instruction.span(2))
        if keyword == "FROM":
            if python := re.compile(r"\bpython:?(3\.\d+(?:\.\d+)?)").search(manifest.text, *rest):
                manifest.note_python(Span(*python.span(1)))
        elif keyword == "RUN":
            for install in _INSTALL.finditer(manifest.text, *rest):
                for word in _words(manifest, Span(*install.span(1))):
                    manifest.note_requirement(manifest[word], word, str(install.start()), "runtime", "word")
        elif "--from=" not in manifest[rest]:
            paths = [word for word in _words(manifest, rest) if not manifest[word].startswith(("--", "]"))]
            manifest.shipped += [Shipped("", "word", source) for source in paths[:-1]]


def _words(manifest: Manifest, within: Span) -> list[Span]:
    return [Span(*word.span(word.lastindex or 0)) for word in _WORD.finditer(manifest.text, *within)]
