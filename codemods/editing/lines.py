"""Adding and removing whole lines."""

import re

import libcst as cst

from codemods.editing.patches import GAP, Patch
from codemods.syntax import tree
from codemods.syntax.module import LINE_END, Module, Span

_PRAGMA = re.compile(r"(#\s*((type|pyright|ty): ?ignore(\[[^\]]*\])?|noqa(:[\w ,]+)?|pragma: no cover)\s*)+")
"""A comment that only tells a checker about its own line, and goes when that line does."""


def in_style(module: Module, code: str, indent: str) -> str:
    """Lines that were written with four spaces and LF, as the file would have them. The last gets a line end."""

    def restyled(line: str) -> str:
        depth = (len(line) - len(line.lstrip(" "))) // 4
        return indent + module.tree.default_indent * depth + line[4 * depth :] if line else ""

    return "".join(restyled(line) + module.tree.default_newline for line in code.split("\n"))


def insertion(module: Module, offset: int, code: str, indent: str) -> Patch:
    """New lines at the start of a line, or at the end of a file that has no final line end."""
    text = in_style(module, code, indent)
    if offset and module.text[offset - 1] not in "\r\n":
        text = module.tree.default_newline + text.rstrip("\r\n")
    return Patch(Span(offset, offset), text)


def start_with_comments(statement: cst.CSTNode) -> int:
    """The start of a statement's first line, or of the decorators and comments that are attached above it."""
    module = tree.module_of(statement)
    decorators = getattr(statement, "decorators", ())
    line = module.position(tree.span(decorators[0] if decorators else statement).start)[0]
    for above in reversed(getattr(statement, "leading_lines", ())):
        if not above.comment:
            break
        line -= 1
    return module.line_span(line).start


def removal(node: cst.CSTNode, gone: set[cst.CSTNode]) -> Patch:
    """Takes out a decorator or a small statement. Comments stay, and `pass` fills a block that would be empty."""
    module, span = tree.module_of(node), tree.span(node)
    line = tree.parent(node)
    if isinstance(node, cst.Decorator):
        span = Span(span.start, module.span(node.decorator, parentheses=True).end)
    elif not isinstance(line, cst.SimpleStatementLine) or len(line.body) > 1:
        return Patch(span, "pass", outermost=True)
    elif isinstance(block := tree.parent(line), cst.IndentedBlock) and block.body[-1] is line:
        is_emptied = all(isinstance(each, cst.SimpleStatementLine) and each.body[0] in gone for each in block.body)
        if is_emptied:
            return Patch(span, "pass", outermost=True)
    indent, whole = module.indent_at(span.start), Span(module.line_at(span.start).start, module.line_at(span.end).end)
    inner = (
        tree.code(each) for each in tree.inside(node, cst.Comment) if span.start < tree.span(each).start < span.end
    )
    comments = [*inner, *re.findall(r"#[^\r\n]*", module.text[span.end : whole.end])]
    comments = [each for each in comments if not _PRAGMA.fullmatch(each)]
    ending = LINE_END.search(module.text, span.end)
    left = "".join(indent + each + (ending[0] if ending else "") for each in comments)
    return Patch(whole, left or GAP, outermost=True)
