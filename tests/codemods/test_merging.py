"""Whichever of a formatter's changes are taken, the program stays the same."""

import ast
import random
import subprocess
import sys

import pytest

from codemods.editing.merging import merged

LINES = ["A=[1,2]", "b = {'k':1}", "print( 'x' )", "c = 1; d = 2", "e = (3)", "# note", "", "", "pass", "f = 4  #why"]
OPENERS = ["if a :", "for x in y:", "def f(a,b):", "while z:"]


def block(rng, indent, depth=0):
    unit = rng.choice(["  ", "    ", "    "])
    yield f"{indent}LONG(a)"
    for _ in range(rng.randint(1, 5)):
        if depth < 3 and rng.random() < 0.3:
            yield indent + rng.choice(OPENERS)
            yield from [""] * rng.randint(0, 1)
            yield from block(rng, indent + unit, depth + 1)
        else:
            yield (indent + rng.choice([*LINES, "LONG(b)"])).rstrip()


@pytest.mark.parametrize("is_formatted", [False, True])
def test_a_merge_keeps_the_program(tmp_path, is_formatted):
    rng, pairs = random.Random(0), []
    for number in range(300):
        old = "\n".join(line for _ in range(3) for line in block(rng, "")) + "\n"
        head, *rest = old.split("LONG(")
        text = head + "".join(rng.choice(["LONG(", "LONG(" + "argument, " * 12]) + each for each in rest)
        pairs.append((old, text))
        (tmp_path / f"{number}.py").write_text(text)
    subprocess.run([sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache", "-q", tmp_path], check=True)
    wrapped = 0
    for number, (old, text) in enumerate(pairs):
        result = merged(old, text, (tmp_path / f"{number}.py").read_text(), 88, is_formatted)
        assert ast.dump(ast.parse(result)) == ast.dump(ast.parse(text)), text
        assert result.count("#") == text.count("#")
        wrapped += result != text
    assert wrapped > len(pairs) / 2
