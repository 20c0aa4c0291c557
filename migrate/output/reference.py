"""A rule's page, as `explain` and the rule reference show it."""

from codemods import Rule

FIXES = {
    "safe": "`migrate fix` rewrites it",
    "unsafe": "`migrate fix --unsafe-fixes` rewrites it",
    "manual": "needs a manual change",
}


def rule_page(rule: Rule) -> str:
    facts = f"Severity: {rule.severity}; {FIXES[rule.fix]}."
    return "\n\n".join([f"## {rule.code} {rule.name}", rule.summary, facts, rule.explanation.strip()])
