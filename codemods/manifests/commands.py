"""Files of commands: the Python that a Dockerfile or a CI job runs, what they install, and what an image copies."""

import re
from pathlib import Path

from codemods.manifests.manifest import Manifest, Role, Shipped, Span

_DOCKERFILE = re.compile(r"(?i)(?:docker|container)file(?:[-_.](?!py$|dockerignore$|md$)[\w.-]+)?|.+\.dockerfile")
_CI = re.compile(r"(\.gitlab-ci|\.travis|azure-pipelines.*|bitbucket-pipelines|cloudbuild|buildspec)\.ya?ml")
_SCRIPT = re.compile(r".+\.sh|Makefile|[jJ]ustfile|Procfile|(.*[-.])?compose([-.].*)?\.ya?ml")
_STAGE = re.compile(r"(?im)^[ \t]*FROM ")
_COPY = re.compile(r"(?im)^[ \t]*(?:COPY|ADD)[ \t]((?:.*\\\r?\n)*.*)")
_COMMENT = r"(?<!\S)\#.*"
_INSTALL = re.compile(
    rf"""{_COMMENT} | \b(?:pip3?[ \t]+install|(?:uv|poetry|pdm)[ \t]+add)[ \t]
    (?P<words>(?:\\\r?\n|"[^"\n]*"|'[^'\n]*'|[^"'&|;\#\r\n])*) | --with[ =](?P<word>"[^"\n]*"|'[^'\n]*'|\S+)""",
    re.VERBOSE,
)
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s\\"',\[][^\s\\"']*)""")
_VERSION = r"3\.\d+(?:\.\d+)?"
_PYTHON = re.compile(
    rf"""{_COMMENT}
    | (?:(?:FROM|image:|container:)[^\r\n#]*?\bpython:?|name:[^\r\n#]*?\bPython[ ]
    |--python[ =]|python\ (?:install|pin)[ ])(?P<one>{_VERSION})
    | (?i:\b(?:python(?:[-_.]?versions?)?|py(?:[-_]version)?|versionSpec))[ \t]*[:=]
      (?:[ \t]*\[[^\]]*\] | [ \t]*["']?{_VERSION} | (?:[ \t]*(?:\#.*)?\r?\n[ \t]*-[ \t]+["']?{_VERSION}["']?)+)""",
    re.VERBOSE,
)


def is_dockerfile(path: Path) -> bool:
    return _DOCKERFILE.fullmatch(path.name) is not None


def is_ci(path: Path) -> bool:
    in_folder = not {".github", ".circleci", ".gitea", ".forgejo"}.isdisjoint(path.parts[-4:-1])
    return (in_folder and path.suffix in (".yml", ".yaml")) or _CI.fullmatch(path.name) is not None


def holds_commands(path: Path) -> bool:
    return is_dockerfile(path) or is_ci(path) or _SCRIPT.fullmatch(path.name) is not None


def read(manifest: Manifest) -> None:
    text = manifest.text
    role: Role = "runtime" if is_dockerfile(manifest.path) else "optional"
    for named in (each for each in _PYTHON.finditer(text) if not each[0].startswith("#")):
        span = named.span("one" if named["one"] else 0)
        for version in re.compile(rf"(?<![\d.])(?<!pypy)(?<!pypy-){_VERSION}").finditer(text, *span):
            manifest.note_python(Span(*version.span()), str(named.start()))
    for install in (each for each in _INSTALL.finditer(text) if each.lastgroup):
        lead = text[manifest.lines_around(Span(*install.span())).start : install.start()]
        for word in _words(manifest, Span(*install.span(install.lastgroup or 0))):
            if lead.count('"') % 2 or lead.count("'") % 2:  # A range needs quotes, and they would end the outer ones.
                manifest.unread += [word] if re.search("[<>=]", manifest[word]) and "echo" not in lead else []
            else:
                manifest.note_requirement(
                    manifest[word], word, str(install.start()) * bool(install["words"]), role, "word"
                )
    for copy in _COPY.finditer(text) if is_dockerfile(manifest.path) else ():
        paths = [word for word in _words(manifest, Span(*copy.span(1))) if not manifest[word].startswith(("--", "]"))]
        stage = str(len(_STAGE.findall(text, 0, copy.start())))
        manifest.shipped += [Shipped(stage, "word", source) for source in paths[:-1]]


def _words(manifest: Manifest, within: Span) -> list[Span]:
    return [Span(*word.span(word.lastindex or 0)) for word in _WORD.finditer(manifest.text, *within)]
