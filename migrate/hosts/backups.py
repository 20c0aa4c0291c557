"""Where a host's file is kept as it was. It holds tokens, so a copy beside it would slip past a `.gitignore`."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_state_path

from migrate.checkout.files import Write, replacement
from migrate.failure import Failure


def path_for(config: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(os.path.realpath(config))).hexdigest()[:12]
    return user_state_path("mcp-modernize", appauthor=False) / "before-wrap" / f"{digest}-{config.name}"


def writes(backup: Path, text: str) -> list[Write]:
    try:
        backup.parent.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Failure(f"cannot keep a backup in {backup.parent}: {error.strerror}. Set XDG_STATE_HOME.") from None
    # Some people keep their whole home in git.
    return [replacement(backup.with_name(".gitignore"), "*\n"), replacement(backup, text)]
