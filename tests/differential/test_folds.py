"""A rule that asks too narrowly would miss what is still folded. Folding all statements or none gives the same fix."""

import random

import pytest

from codemods import Options, plan_fix
from codemods.syntax import parsing, survey
from tests.codemods.harness import project
from tests.differential.matrix import subjects
from tests.differential.test_sample import SEED


@pytest.mark.parametrize("subject", random.Random(SEED).sample([*subjects(seed=SEED)], 12), ids=str)
def test_a_fix_does_not_depend_on_what_is_folded(subject, tmp_path, monkeypatch):
    project(tmp_path, subject.files, pin=None)
    for size in ("_SMALLEST_TABLE", "_SMALLEST_RUN", "_FULL_RUN"):
        monkeypatch.setattr(survey, size, 1)
    folded = plan_fix([tmp_path], Options(root=tmp_path, unsafe_fixes=True))
    monkeypatch.setattr(parsing, "find_stretches", lambda text: [])
    assert folded.changes
    assert folded == plan_fix([tmp_path], Options(root=tmp_path, unsafe_fixes=True))
