"""Run the toolkit or its checks from a checkout, creating `.venv` first when it is missing or out of date.

python3 scripts/dev.py migrate ARGS...    the `migrate` command
python3 scripts/dev.py test [ARGS...]     the tests
python3 scripts/dev.py lint               ruff, mypy and the import contracts
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
BIN = HOME / ("Scripts" if sys.platform == "win32" else "bin")


def install(extras: str) -> None:
    stamp = HOME / f"installed{extras}"
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Setting up .venv ...", file=sys.stderr)
    if not BIN.exists():
        venv.create(HOME, with_pip=True)
    pip = [BIN / "python", "-m", "pip", "install", "-q"]
    steps = [[*pip, "-e", ROOT]]
    if extras:  # The tests need uv anyway, and it is far quicker.
        uv = [BIN / "uv", "pip", "install", "-q", "--python", BIN / "python"]
        steps = [[*pip, "uv"], [*uv, "-e", f"{ROOT}{extras}"]]
    for step in steps:
        if subprocess.call(step, stdout=sys.stderr, env={"UV_SYSTEM_CERTS": "1", **os.environ}):
            sys.exit("The project could not be installed; the installer's output is above.")
    stamp.write_text(digest)


def main() -> int:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each of the tests' many processes would compile everything again.
    match sys.argv[1:]:
        case ["migrate", *arguments]:
            install("")
            return subprocess.call([BIN / "migrate", *arguments])
        case ["test", *arguments]:
            install("[dev]")
            return subprocess.call([BIN / "pytest", "-q", "-n", "auto", "--maxprocesses", "4", *arguments], cwd=ROOT)
        case ["lint"]:
            install("[dev]")
            checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
            return max(subprocess.call([BIN / tool, *arguments], cwd=ROOT) for tool, *arguments in checks)
    print(__doc__, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
