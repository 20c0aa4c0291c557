"""Code that is parsed late must look like code that was parsed with its module."""

import random
from pathlib import Path

import libcst as cst
import pytest

from codemods import scan
from codemods.syntax import parsing, scopes, tree
from codemods.syntax.module import Module
from codemods.syntax.validity import syntax_problems

PADDING = "pass  # " + "-" * 50 + "\n    pass\n"
SIMPLE = [
    "x = g(TABLE, key=1)",
    "return x.field",
    "y = (x  # a comment\n  . # another\n  field)",
    "x.field = 1; y = 2",
    "g(x);",
    "g(  # first\n  key # second\n  = 'é😀')",
    'x = """one\ntwo"""  # beside',
    "x = y + \\\n 1",
    "import x",
    "global z",
    "z = f'{x.field!r:>{y}} # {y}'",
    "ชื่อ = x.ชื่อ",
    "y, (x, *z) = [y for y in x if (key := y)]",
    "if x: y = 1",
    "if x: \\\n y = 1",
]
COMPOUND = [
    ["if x:", "elif isinstance(y, int):", "else:"],
    ["try:", "except E as y:", "finally:"],
    ["try:", "except E :"],
    ["for x in y:"],
    ["with g() as z:"],
    ["def inner(y):"],
    ["class Inner:"],
]


def literal(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(['"é😀"', "-32002", "True", "None", "'a' 'b'", "(1, 2)", '"""x\n  y"""', "1.5"])
    items = [literal(chance, depth - 1) for _ in range(chance.randint(0, 6))]
    if chance.random() < 0.05:
        items.append("f(x)")
    gap = chance.choice([", ", ",\n\t", ",  # note\n    "])
    return f"[{gap.join(items)}]" if chance.random() < 0.5 else "{" + gap.join(f'"k": {each}' for each in items) + "}"


def block(chance, indent, depth):
    indent += chance.choice(["  ", "    ", "\t"])
    for _ in range(chance.randint(1, 5)):
        yield chance.choice(["", "", "", "\n", f"{indent}# above\n", "# at the margin\n\n"])
        if depth and chance.random() < 0.3:
            for header in chance.choice(COMPOUND):
                yield f"{indent}{header}\n"
                yield from block(chance, indent, depth - 1)
        else:
            yield f"{indent}{chance.choice(SIMPLE).replace('TABLE', literal(chance, 3))}\n"
    yield chance.choice(["", "", f"{indent}# below\n"])


def program(chance):
    functions = "".join(f"def f{n}(x):\n{''.join(block(chance, '', 2))}" for n in range(6))
    text = f"z = {literal(chance, 4)}\n{functions}".replace("\n", chance.choice(["\n", "\r\n", "\r"]))
    return (text.rstrip() if chance.random() < 0.3 else text).encode()


def parsed_whole(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "find_stretches", lambda text: [])
        return Module(Path("whole.py"), data)


def described(nodes):
    return [[(type(each), tree.span(each)) for each in (node, *tree.ancestors(node))][:-1] for node in nodes]


def function(module, number):
    return tree.parent(module.names(f"f{number}")[0])


QUESTIONS = [
    lambda module: module.attributes("field"),
    lambda module: module.attributes("ชื่อ"),
    lambda module: module.keywords("key"),
    lambda module: module.names("y"),
    lambda module: module.nodes(cst.Return),
    lambda module: module.nodes(cst.ImportAlias),
    lambda module: module.holding(cst.Integer, "32002"),
    lambda module: module.holding(cst.Comment, "ABOVE", "note"),
    lambda module: tree.inside(function(module, 1), cst.SimpleString),
    lambda module: function(module, 2).body.body,
    lambda module: scopes.bindings_in(module.tree, "z"),
    lambda module: [each for name in "xyz" for each in scopes.bindings_in(function(module, 3), name)],
    lambda module: scopes.uses(function(module, 4).params.params[0].name),
]


@pytest.mark.parametrize("seed", range(15))
def test_the_answers_do_not_depend_on_what_has_been_parsed(seed):
    chance = random.Random(seed)
    data = program(chance)
    late, whole = Module(Path("late.py"), data), parsed_whole(data)
    assert late.parsed.closed
    for ask in chance.sample(QUESTIONS, len(QUESTIONS)):
        assert described(ask(late)) == described(ask(whole))
    for kind in [cst.Name, cst.Comment, cst.Dict, cst.List, cst.Element, cst.Expr, cst.SimpleStatementLine, cst.If]:
        assert described(late.nodes(kind)) == described(whole.nodes(kind))


@pytest.mark.parametrize(
    "text", ["", "#", "def f():\n    yield 1", "try: f()\nexcept E : g()", "if a:\n  f()\n  # end"]
)
def test_a_file_without_a_last_line_end_can_be_searched_from_every_node(text):
    module = Module(Path("a.py"), text.encode())
    for kind, nodes in [*module.parsed.by_type.items()]:
        assert all(node in tree.inside(module.tree, kind) for node in nodes if tree.code(node))
        assert all(tree.code(name) == name.value for node in nodes for name in tree.inside(node, cst.Name))


def test_only_a_table_that_holds_a_word_is_parsed_for_it():
    rows = ", ".join(f'"row {n}"' for n in range(200))
    module = Module(Path("a.py"), f'A = [{rows}]\nB = [{rows}, "Mcp-Session-Id"]\n'.encode())
    assert [each.value for each in module.holding(cst.SimpleString, "mcp-session-id")] == ['"Mcp-Session-Id"']
    assert [tree.line(each.holder.node) for each in module.parsed.closed] == [1]


def test_a_variable_is_looked_up_without_parsing_other_functions():
    module = Module(Path("a.py"), "".join(f"def f{n}():\n    x = x.y\n    {PADDING}" for n in range(3)).encode())
    assert [tree.line(each) for each in scopes.lookup("x", function(module, 1).body)] == [6]
    assert [tree.line(each.holder.parent.node) for each in module.parsed.closed] == [1, 9]


def test_code_that_libcst_refuses_is_named_when_a_rule_needs_it(tmp_path):
    text = f"import mcp.types\ndef f(tool: mcp.types.Tool):\n    (x): int = tool.inputSchema\n    {PADDING}"
    (tmp_path / "a.py").write_text(text)
    (tmp_path / "b.py").write_text(text.replace("(x)", "x"))
    outcome = scan([tmp_path])
    assert [(each.path.name, "libcst cannot read" in each.cause) for each in outcome.problems] == [("a.py", True)]
    assert ("b.py", "MCP106") in [(each.path.name, each.code) for each in outcome.findings]


@pytest.mark.parametrize("sound", [b"", b"x = 1\n" * 50_000], ids=["small", "large"])
@pytest.mark.parametrize("name", ["b.py", "b [1] é.py", "b\n.py", ".venv.py"])
def test_a_syntax_error_is_found_in_a_project_of_any_size(tmp_path, sound, name):
    texts = {"a.py": sound, name: b"x = 1\ndef (:\n", "c.py": b"type X = int\n", "d.py": b"# coding: latin-1\n'\xe9'"}
    for each, data in texts.items():
        (tmp_path / each).write_bytes(data)
    problems = syntax_problems({tmp_path / each: data for each, data in texts.items()})
    assert [(each.path.name, each.line) for each in problems] == [(name, 2)]
