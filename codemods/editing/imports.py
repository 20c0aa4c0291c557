"""Adding, moving and dropping the imports of one module. Where they were sorted, ruff sorts them again afterwards."""

import os
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import libcst as cst

from codemods.editing.lines import in_style, insertion, removal, start_with_comments
from codemods.editing.lists import edit_list
from codemods.editing.patches import Patch, Rendering
from codemods.editing.spelling import Import
from codemods.surface.tables import is_sdk
from codemods.syntax import scopes, tree
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module, Span
from codemods.syntax.nodes import string_value
from codemods.syntax.project import Project
from codemods.syntax.scopes import import_source, local_name


@dataclass(frozen=True)
class Wanted:
    source: str
    """Empty for a plain `import name`."""
    item: str
    """`name` or `name as other`."""
    anchor: Import | None
    """An import that stands where the new one may. None for the top of the file."""


def anchor_for(project: Project, at: cst.CSTNode) -> Import | None:
    """Beside what imports the SDK, so that a project that does so late or optionally still does.

    It may set variables first, which `fastmcp` reads as it is imported.
    """
    start, preferred = tree.span(at).start, _by_preference(project, tree.module_of(at))
    usable = (each for each in preferred if tree.span(each).end <= start and _reaches(each, at))
    statement = next(map(tree.parent, usable), None)
    return statement if isinstance(statement, Import) else None


@remembered
def _by_preference(project: Project, module: Module) -> list[cst.ImportAlias]:
    plain = [each for each in module.nodes(cst.ImportAlias) if tree.parent(tree.statement(each)) is module.tree]
    aliases = [*plain, *module.nodes(cst.ImportAlias)]
    if direct := [each for each in aliases if is_sdk(scopes.imported(each))]:
        return direct + plain
    users = project.once("paths of modules", lambda: {each.path for each in project.modules})

    def leads_to_sdk(alias: cst.ImportAlias) -> bool:
        name = scopes.imported(alias)
        return any(project.layout.find(module.path, each) in users for each in (name, name.rpartition(".")[0]) if each)

    return [each for each in aliases if leads_to_sdk(each) and not tree.enclosing(each, cst.Try)] + plain


def _reaches(alias: cst.ImportAlias, at: cst.CSTNode) -> bool:
    block = tree.parent(tree.statement(alias))
    holder = block and tree.parent(block)
    if isinstance(holder, cst.Try) and holder.body is block and not any(tree.contains(h, at) for h in holder.handlers):
        block = tree.parent(holder)
    is_line = isinstance(tree.parent(tree.parent(alias) or alias), cst.SimpleStatementLine)
    return is_line and block is not None and tree.contains(block, at)


def unused(project: Project, module: Module, rendering: Rendering) -> set[cst.ImportAlias]:
    """The imports whose last use a fix took away."""
    written = set(re.findall(r"(?<![\w.])\w+", " ".join(rendering.written)))
    kept = [Span(0, 0)]
    for span in sorted(rendering.kept):  # They overlap where a fix quotes code that also stays.
        kept[-1:] = (
            [Span(kept[-1].start, max(kept[-1].end, span.end))] if span.start <= kept[-1].end else [kept[-1], span]
        )
    found = set()
    gaps = (module.text[first.end : second.start] for first, second in pairwise(kept))
    removed = set(re.findall(r"\w+", " ".join([*gaps, module.text[kept[-1].end :]])))
    for alias in (each for each in module.nodes(cst.ImportAlias) if local_name(each) in removed):
        name = local_name(alias)
        binding = scopes.binding_of(alias)
        if name in written or not (uses := [tree.span(use).start for use in scopes.uses(binding)]):
            continue
        nearest = (kept[max(0, bisect_left(kept, (use + 1,)) - 1)] for use in uses)
        if not any(span.start <= use < span.end for use, span in zip(uses, nearest, strict=True)):
            found.add(alias)
    return {alias for alias in found if not _is_named_elsewhere(project, module, alias)}


def _is_named_elsewhere(project: Project, module: Module, alias: cst.ImportAlias) -> bool:
    """In `__all__`, in a quoted annotation, or through this module by a test."""
    name = local_name(alias)
    quoted = (each for each in module.holding(cst.SimpleString, name) if not _is_plain_text(each))
    if any(re.fullmatch(rf"[\w\[\]., |]*\b{name}\b[\w\[\]., |]*", string_value(each) or "") for each in quoted):
        return True
    if scopes.imported(alias).startswith("mcp.") and name == "FastMCP":
        return False  # MCP103 points the test at the class that is constructed now.
    target = re.compile(
        os.fsencode(rf"""["'](?!(?:fast)?mcp\.)(?:[\w.]+\.)?{re.escape(module.path.stem)}\.{name}["']""")
    )
    return any(target.search(project.files[path]) for path in project.paths_mentioning(f"{module.path.stem}.{name}"))


def _is_plain_text(text: cst.SimpleString) -> bool:
    is_compared = isinstance(tree.parent(text), cst.Comparison | cst.ComparisonTarget)
    return is_compared or bool(re.search(r"\w \w", text.value))


class ImportChanges:
    def __init__(self, project: Project, module: Module, support_names: Sequence[str]) -> None:
        self.project, self.module = project, module
        self.support_source, self.fallback, *_ = *support_names, "", ""

    def patches(self, wanted: list[Wanted], dropped: set[cst.ImportAlias]) -> Iterator[Patch]:
        groups: dict[tuple[tuple[Import, ...], str], set[str]] = defaultdict(set)
        seen, runs = set(), {anchor: self._run(anchor) for anchor in {each.anchor for each in wanted}}
        for each in sorted(wanted, key=lambda each: tree.span(each.anchor) if each.anchor else (0, 0)):
            source = self.support_source if each.source == SUPPORT_MODULE else each.source
            if (key := (self._block(each.anchor), source, each.item)) not in seen:
                seen.add(key)
                groups[runs[each.anchor], source].add(each.item)
        additions: dict[Import, tuple[str, set[str]]] = {}
        fresh: dict[tuple[Import, ...], dict[str, set[str]]] = defaultdict(dict)
        for (run, source), items in sorted(groups.items(), key=lambda group: group[0][1]):
            if host := self._host(run, source, wanted, dropped, additions):
                additions.setdefault(host, (source, set()))[1].update(items)
            else:
                fresh[run][source] = items
        touched = {statement for each in dropped if isinstance(statement := tree.parent(each), Import)}
        gone: set[cst.CSTNode] = {each for each in touched - additions.keys() if dropped.issuperset(_aliases(each))}
        for statement in touched | additions.keys():
            if statement in gone:
                yield removal(statement, gone)
            else:
                yield from self._edited(statement, dropped, *additions.get(statement, ("", set())))
        for run, sources in fresh.items():
            yield from self._new_lines(run, sources, {each: source for each, (source, _) in additions.items()})

    def _block(self, anchor: Import | None) -> cst.CSTNode | None:
        return tree.parent(tree.statement(anchor)) if anchor else self.module.tree

    def _run(self, anchor: Import | None) -> tuple[Import, ...]:
        """The unbroken series of import lines around the anchor."""
        block = self._block(anchor)
        if anchor is None or not isinstance(block, cst.Module | cst.IndentedBlock):
            return (anchor,) if anchor else ()
        leads = [line.body[0] if isinstance(line, cst.SimpleStatementLine) else None for line in block.body]
        for _, series in groupby(leads, lambda lead: isinstance(lead, Import)):
            if anchor in (run := [each for each in series if isinstance(each, Import)]):
                return tuple(run)
        return (anchor,)

    def _host(
        self,
        run: tuple[Import, ...],
        source: str,
        wanted: list[Wanted],
        dropped: set[cst.ImportAlias],
        taken: dict[Import, tuple[str, set[str]]],
    ) -> Import | None:
        """An import from the same module, or else one that these names are leaving and that would be left empty."""
        named = [each for each in run if isinstance(each, cst.ImportFrom) and _aliases(each)]
        same = [each for each in named if import_source(each) == source]
        left = {each.anchor for each in wanted if each.source == source and is_sdk(source)}
        emptied = [each for each in named if each in left and each not in taken and dropped.issuperset(_aliases(each))]
        emptied = [each for each in emptied if all(other.source != import_source(each) for other in wanted)]
        return next(iter(same + emptied), None)

    def _edited(
        self, statement: Import, dropped: set[cst.ImportAlias], source: str, items: set[str]
    ) -> Iterator[Patch]:
        aliases = _aliases(statement)
        if source and isinstance(statement, cst.ImportFrom) and statement.module and import_source(statement) != source:
            yield Patch(tree.span(statement.module), source)
        spans = {each: tree.span(each)._replace(end=tree.span(each.asname or each.name).end) for each in aliases}
        texts = {each: " ".join(self.module.text[slice(*span)].split()) for each, span in spans.items()}
        leaving = {each for each in aliases if each in dropped and texts[each] not in items}
        added = sorted(items - set(texts.values()))
        if added and "#" not in tree.code(statement) and [*texts.values()] == sorted(texts.values()):
            added, leaving = sorted({*added, *(texts[each] for each in aliases if each not in leaving)}), set(aliases)
        if leaving or added:
            yield edit_list(self.module, [*spans.values()], {spans[each] for each in leaving}, added)

    def _section(self, source: str) -> int:
        top = source.partition(".")[0]
        if top in sys.stdlib_module_names:
            return int(top != "__future__")
        is_own = source == self.support_source or self.project.layout.find(self.module.path, source)
        return 4 if not top else 3 if is_own else 2

    def _order(self, source: str, is_from: bool) -> tuple[int, bool, int, str]:
        return self._section(source), is_from, len(source.lstrip(".")) - len(source), source.lower()

    def _new_lines(
        self, run: tuple[Import, ...], sources: dict[str, set[str]], moved: dict[Import, str]
    ) -> Iterator[Patch]:
        module = self.module
        new = [(self._order(item, False), f"import {item}") for item in sources.pop("", ())]
        for source, items in sources.items():
            line = f"from {source} import {', '.join(sorted(items))}"
            if source == self.support_source and self.fallback:
                line = f"try:\n    {line}\nexcept ImportError:\n    {line.replace(source, self.fallback, 1)}"
            new.append((self._order(source, True), line))
        if not run:
            yield self._at_top("\n".join(line for _, line in sorted(new)))
            return
        orders = {each: self._order(moved.get(each) or _source(each), isinstance(each, cst.ImportFrom)) for each in run}
        indent = module.indent_at(tree.span(run[0]).start)
        for order, line in sorted(new):
            earlier = [each for each in run if orders[each] <= order]
            peers = [each for each in earlier if orders[each][0] == order[0]] or earlier
            offset = (
                module.line_at(tree.span(peers[-1]).end).end if peers else module.line_at(tree.span(run[0]).start).start
            )
            starts_section = peers and order[0] > max(each[0] for each in orders.values()) and not indent
            yield insertion(module, offset, "\n" * bool(starts_section) + line, indent)

    def _at_top(self, lines: str) -> Patch:
        module, body = self.module, self.module.tree.body
        first = body[1] if module.tree.get_docstring() is not None and len(body) > 1 else body[0]
        offset = start_with_comments(first)
        gap = "\n\n" if isinstance(first, cst.FunctionDef | cst.ClassDef) else "\n"
        return Patch(module.line_at(offset)._replace(end=offset), in_style(module, lines + gap, ""))


def _aliases(statement: Import) -> list[cst.ImportAlias]:
    return [] if isinstance(statement.names, cst.ImportStar) else [*statement.names]


def _source(statement: Import) -> str:
    return import_source(statement) if isinstance(statement, cst.ImportFrom) else statement.names[0].evaluated_name
