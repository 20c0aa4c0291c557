import pytest

from tests.codemods.harness import findings, fix, project, run

SHOP = """
    from mcp.server.fastmcp import FastMCP

    def build():
        return FastMCP("shop", port=1)
    """
TEST = """
    from unittest.mock import patch
    import shop

    @patch("shop.FastMCP")
    @patch("os.getcwd")
    def test(other, made):
        shop.build(), other(port=1)
        try:
            {check}
        except (AssertionError, KeyError):
            print("failed")

    test()
    """


@pytest.mark.parametrize(
    ("check", "is_lost"),
    [
        ('made.assert_called_once_with("shop", port=1)', True),
        ('assert made.call_args.kwargs["port"] == 1', True),
        ('assert made.call_args.args == ("shop",)', False),
        ("other.assert_called_once_with(port=1)", False),
    ],
)
def test_a_test_is_warned_of_exactly_if_it_fails_after_the_fix(tmp_path, check, is_lost):
    project(tmp_path, {"shop.py": SHOP, "test_shop.py": TEST.format(check=check)})
    assert run(tmp_path, "mcp1", "test_shop.py") == "" and len(findings(tmp_path, "MCP124")) == is_lost
    assert fix(tmp_path) == [] and len(findings(tmp_path, "MCP124")) == is_lost
    assert run(tmp_path, "mcp2", "test_shop.py") == "failed\n" * is_lost
