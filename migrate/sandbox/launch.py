"""How a server is started."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Launch:
    words: Sequence[str]
    variables: dict[str, str] = field(default_factory=dict)
    """Defaults from server.json."""
    required: Sequence[str] = ()
    """The variables that server.json requires."""
    routes: Sequence[str] = ()
    """Where an HTTP server may have its endpoint, besides the usual places."""
    sdks: Sequence[str] = ()
    is_guess: bool = True
    entry: Sequence[str] = ()
    """What stands in for a script where the project is not installed."""
    name: str = ""
    """What to show in place of `entry`, once that is in use."""

    def __str__(self) -> str:
        # The arguments of a command that we were given may hold a token.
        if not self.is_guess:
            return self.words[0] + " ..." * (len(self.words) > 1)
        return shlex.join([self.name, *self.words[len(self.entry) :]] if self.name else self.words)
