import pytest
from click.testing import CliRunner

import codemods
from migrate.cli import main
from tests.migrate.servers import served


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

    def run(*words):
        done = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        assert "this is a fault in mcp-modernize" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def refusal(migrate):
    """Runs a command that must exit 2 with one line and nothing else, and gives the line."""

    def run(*words):
        done = migrate(*words)
        assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.output
        return done.stderr

    return run


@pytest.fixture(scope="session")
def old_depot():
    with served("depot_before.py", "mcp1") as origin:
        yield f"{origin}/mcp"


@pytest.fixture(scope="session")
def new_depot():
    with served("depot_after.py", "mcp2") as origin:
        yield lambda port: f"{origin}/{port}/mcp"


@pytest.fixture
def without_manifest(monkeypatch):
    """For projects of a file or two, in which the finding that they declare no SDK would only be in the way."""
    rules = [rule for rule in codemods.all_rules() if rule.name != "undeclared-sdk"]
    monkeypatch.setattr(codemods, "all_rules", lambda: rules)
