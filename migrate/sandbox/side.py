"""The folders of the old or the new version of a project."""

import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Side:
    """Both sides run at the same paths, since a server's replies may name them."""

    home: Path
    """The workspace."""
    name: str
    top: str
    """The name of the folder that is copied."""
    inner: Path
    """The way from there to the project."""

    @property
    def files(self) -> Path:
        return self.home / self.name / "files"

    @property
    def built(self) -> Path:
        """What installing the project wrote into it, such as a version file."""
        return self.home / self.name / "built"

    @property
    def environment(self) -> Path:
        return self.home / self.name / "venv"

    @property
    def programs(self) -> Path:
        return self.environment / ("Scripts" if os.name == "nt" else "bin")

    @property
    def stage(self) -> Path:
        return self.home / "run"

    @property
    def copy(self) -> Path:
        return self.stage / "code" / self.top

    @property
    def project(self) -> Path:
        return self.copy / self.inner

    def set_stage(self) -> None:
        """A fresh copy, home folder and temporary folder, with nothing that an earlier server left."""
        remove(self.stage)
        shutil.copytree(self.files, self.copy, symlinks=True)
        if self.built.is_dir():
            shutil.copytree(self.built, self.copy, dirs_exist_ok=True)
        for name in ("home", "tmp"):
            (self.stage / name).mkdir()
        # python-dotenv climbs until it finds one, and above the cache lies the user's home folder.
        (self.stage / ".env").touch()


def remove(folder: Path) -> None:
    """A server may have left folders that are read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in folders + files):
                if not path.is_symlink() and (path.is_dir() or os.name == "nt"):
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
