import pytest
from click.testing import CliRunner

from migrate.cli import main


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory, and an environment that does not steer the output."""
    for name in ("FORCE_COLOR", "NO_COLOR", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def migrate(project):
    """Runs the command line in this process. An unexpected exception fails the test."""
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
