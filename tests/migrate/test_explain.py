"""`explain`, and the rule reference that is made from the same pages."""

from codemods import all_rules
from scripts.rule_reference import PAGE, reference


def test_the_reference_is_up_to_date():
    is_current = PAGE.read_text("utf-8") == reference()
    assert is_current, "run `python scripts/rule_reference.py`"


def test_every_rule_has_its_own_code_and_name_and_a_page():
    rules = all_rules()
    assert len({rule.code for rule in rules}) == len({rule.name for rule in rules}) == len(rules)
    assert [rule.code for rule in rules if "\n" in rule.summary or not rule.explanation] == []


def test_a_rule_by_code_or_name(migrate):
    page = migrate("explain", "MCP001").stdout
    assert page.startswith("## MCP001 sdk-version\n")
    assert "mcp>=2.4.1,<3" in page
    assert migrate("explain", "sdk-version").stdout == migrate("explain", "mcp001").stdout == page


def test_lists(migrate):
    def listed(*words):
        return [line.split()[0] for line in migrate("explain", *words).stdout.splitlines()]

    assert listed() == [rule.code for rule in all_rules()]
    assert listed("MCP7") == [rule.code for rule in all_rules() if rule.code.startswith("MCP7")]


def test_an_unknown_code(refusal):
    assert "no rule matches 'MCP999'" in refusal("explain", "MCP999")
