"""Which of a project's tests count as lost."""

import pytest

from migrate.verification.suites import Run, compare_tests


@pytest.mark.parametrize(
    ("passed", "failed", "lost"),
    [
        ({"t[1]", "t[9]"}, set(), []),
        ({"t[1]"}, set(), ["t[2]"]),
        ({"t[1]"}, {"t[9]"}, ["t[2]"]),
        ({"t[1]", "t[9]"}, {"t[2]"}, ["t[2]"]),
        ({"t[1]", "other[2]"}, set(), ["t[2]"]),
    ],
)
def test_a_case_with_a_new_id_stands_in_only_for_one_that_is_gone(passed, failed, lost):
    before = Run(0, "", {"t[1]", "t[2]"}, {"t[1]", "t[2]"})
    assert compare_tests(before, Run(len(failed), "", passed, passed | failed)).lost == lost
