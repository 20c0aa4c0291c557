"""What the matrix is written in: features, and the probes that show what they do."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Probe:
    method: str
    """A JSON-RPC method, or `GET /path` or `POST /path` for a bare HTTP request."""
    params: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    caller: str = "first"
    """Over HTTP each caller has a connection of its own, opened with the headers of its first probe."""
    answers: tuple = ()
    """To elicitations, in order. Any further one is declined."""
    hears: int = 0
    """How many notifications to wait for. With none, they are not recorded."""
    times: int = 1
    """How many copies to send at once."""
    padding: int = 0
    """The length of an extra argument, `padding`."""

    def but(self, **changes):
        return replace(self, **changes)


def call(tool, /, **arguments):
    return Probe("tools/call", {"name": tool, "arguments": arguments})


def read(uri):
    return Probe("resources/read", {"uri": uri})


def prompt(name, /, **arguments):
    return Probe("prompts/get", {"name": name, "arguments": arguments})


@dataclass(frozen=True)
class Feature:
    name: str
    code: str
    """Goes after the server is made. Features share a module, so the names in it must be their own."""
    probes: list = field(default_factory=list)
    """The server's identity and its four lists are always compared as well."""
    lines: tuple = ()
    """The old SDKs that have it. By default, all of the flavour's."""
    transports: tuple = ("stdio", "http")
    """Of `stdio`, `http` and `sse`."""
    harmless: dict = field(default_factory=dict)
    """The differences that are let through: the docs' words for each, and a pattern for the note of it."""
    alone: bool = False
    """Whether it needs a server to itself. Each field below implies that."""
    flagged: str = ""
    """The code of the error that `fix` has to leave, where it cannot keep the behaviour."""
    before: str = ""
    """Goes before the server is made."""
    options: str = ""
    """More arguments for the constructor."""
    serve: str = ""
    """In place of the flavour's code for the transport."""
    template: str = ""
    """In place of the flavour's."""
    files: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)
    path: str = ""
    """Of the endpoint, if not `/mcp` or `/sse`. No redirect from it is followed."""

    @property
    def is_shared(self):
        own = (self.flagged, self.before, self.options, self.serve, self.template, self.files, self.env, self.path)
        return not (self.alone or any(own))


@dataclass(frozen=True)
class Flavour:
    name: str
    lines: tuple
    """The old SDKs, by their names in `tests.environments.SDKS`."""
    new: str
    template: str
    """`server.py`, with `$before`, `$options` (empty, or starting with a comma), `$features` and `$serve`."""
    serve: dict
    """For each transport, the body of the main block. The port is in the environment variable `PORT`."""
