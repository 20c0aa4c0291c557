"""A `fix` that is killed while it writes."""

import os
from pathlib import Path

import pytest

from migrate.checkout import files
from migrate.checkout.journal import NAME
from tests.migrate.sources import ERROR, FIXED, snapshot, write

PROJECT = {"a.py": ERROR, "lib/b.py": ERROR, "requirements.txt": "mcp<2\n"}


class Killed(BaseException):
    pass


@pytest.fixture
def kill(migrate, monkeypatch):
    """Stops a fix at the nth call of a function of `os`, and lets none of its own cleaning up run."""

    def run(function, nth):
        real, calls = getattr(os, function), iter(range(1, 100))

        def dying(*arguments):
            if next(calls) == nth:
                raise Killed
            real(*arguments)

        write(PROJECT)
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(os, function, dying)
            patch.setattr(files, "undo", lambda *_: None)
            patch.setattr(files, "clear", lambda *_: None)
            migrate("fix")

    return run


@pytest.mark.parametrize(
    ("function", "nth", "outcome"),
    [("fsync", 1, "undone"), ("fsync", 4, "undone"), ("replace", 1, "undone"), ("replace", 3, "finished")],
)
def test_the_next_fix_ends_where_a_single_one_does(migrate, refusal, kill, function, nth, outcome):
    write(PROJECT)
    migrate("fix")
    whole = snapshot()
    kill(function, nth)
    assert "interrupted" in refusal("fix", "--check")
    done = migrate("fix")
    assert (done.exit_code, done.stderr) == (0, f"An earlier fix was interrupted, and is now {outcome}.\n")
    assert snapshot() == whole


def test_edits_made_after_the_kill_are_kept(migrate, kill):
    kill("replace", 2)
    for name in ("a.py", "lib/b.py"):
        Path(name).write_text(Path(name).read_text() + "# mine\n")
    assert migrate("fix").exit_code == 0
    assert Path("a.py").read_text() == Path("lib/b.py").read_text() == FIXED + "# mine\n"
    assert snapshot().keys() == PROJECT.keys()


def test_a_write_that_the_user_took_back_is_not_half_finished(migrate, kill):
    kill("replace", 2)
    write(PROJECT)
    migrate("fix", "--select", "MCP7")
    assert snapshot() == {name: text.encode() for name, text in PROJECT.items()}


def test_a_journal_of_another_version_is_left_alone(refusal):
    write(PROJECT | {NAME: '{"version": 2, "files": []}'})
    assert "not written by this version" in refusal("fix")
