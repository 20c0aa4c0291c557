"""A seeded sample of the matrix. `MCP_MODERNIZE_SEED` draws another."""

import os
import random

import pytest

from tests.differential.feature import Feature, call
from tests.differential.features.mcpserver import FLAVOUR
from tests.differential.harmless import KNOWN
from tests.differential.matrix import Subject, subjects
from tests.differential.trial import judge
from tests.environments import ROOT

SEED = int(os.environ.get("MCP_MODERNIZE_SEED", "0"))
SERVERS = 4
"""Of each flavour: half with many features, and half with one."""


def sample():
    groups = {}
    for subject in subjects(seed=SEED):
        groups.setdefault((subject.flavour.name, len(subject.features) > 1), []).append(subject)
    draw = random.Random(SEED)
    return [each for group in groups.values() for each in draw.sample(group, min(len(group), SERVERS // 2))]


@pytest.mark.parametrize("subject", sample(), ids=str)
def test_no_difference_is_unexplained(subject, tmp_path):
    result = judge(subject, tmp_path)
    assert result.is_right, "\n".join([result.verdict, *result.notes])


def test_a_difference_is_noticed(tmp_path):
    code = """
        @mcp.tool()
        async def release() -> str:
            return importlib.metadata.version("mcp")
    """
    feature = Feature("release", code, [call("release")], before="import importlib.metadata")
    result = judge(Subject(FLAVOUR, "mcp1", "stdio", (feature,)), tmp_path)
    assert result.verdict == "UNEXPLAINED"
    assert '"1.30.0" became "2.' in result.notes[0]


def test_each_difference_that_is_let_through_is_documented():
    manual = " ".join(((ROOT / "MIGRATION.md").read_text() + (ROOT / "docs/fastmcp.md").read_text()).split())
    words = {*KNOWN, *(words for subject in subjects() for each in subject.features for words in each.harmless)}
    assert [each for each in sorted(words) if each not in manual] == []
