"""Adding, moving and dropping the imports of one module, where a person would put them."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import libcst as cst

from codemods.editing.bundle import sort_key
from codemods.editing.lines import in_style, insertion, removal, start_with_comments
from codemods.editing.lists import edit_list
from codemods.editing.patches import Patch, Rendering
from codemods.surface.tables import is_sdk
from codemods.syntax import scopes, tree
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.module import Module
from codemods.syntax.nodes import string_value
from codemods.syntax.project import Project
from codemods.syntax.scopes import import_source, local_name

Import = cst.Import | cst.ImportFrom


@dataclass(frozen=True)
class Wanted:
    source: str
    """Empty for a plain `import name`."""
    item: str
    """`name` or `name as other`."""
    anchor: Import | None
    """An import that stands where the new one may. None for the top of the file."""
    before: int
    """The offset of the use."""


def anchor_for(at: cst.CSTNode) -> Import | None:
    """Beside the SDK's own imports, so that a project that imports the SDK lazily or optionally still does."""
    module, start = tree.module_of(at), tree.span(at).start
    aliases = [each for each in module.nodes(cst.ImportAlias) if tree.span(each).end <= start]
    usable = [each for each in aliases if _reaches(each, at)]
    plain = [each for each in usable if tree.parent(tree.statement(each)) is module.tree]
    from_sdk = [each for each in usable if is_sdk(scopes.imported(each))]
    chosen = [each for each in from_sdk if each in plain] or from_sdk or plain
    statement = tree.parent(chosen[0]) if chosen else None
    return statement if isinstance(statement, Import) else None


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
    kept = sorted(rendering.kept)
    found = set()
    for alias in module.nodes(cst.ImportAlias):
        name = local_name(alias)
        binding = next(each for each in tree.inside(alias, cst.Name) if scopes.binder(each))
        if name in written or not (uses := [tree.span(use).start for use in scopes.uses(binding)]):
            continue
        if not any(span.start <= use < span.end for use in uses for span in kept):
            found.add(alias)
    return {alias for alias in found if not _is_named_elsewhere(project, module, local_name(alias))}


def _is_named_elsewhere(project: Project, module: Module, name: str) -> bool:
    """In `__all__`, in a quoted annotation, or through this module by a test."""
    quoted = (each for each in module.nodes(cst.SimpleString) if name in each.value)
    quoted = (each for each in quoted if not re.search(r"\w \w", each.value))  # not prose
    if any(re.fullmatch(rf"[\w\[\]., |]*\b{name}\b[\w\[\]., |]*", string_value(each) or "") for each in quoted):
        return True
    return bool(project.paths_mentioning(f'.{module.path.stem}.{name}"', f".{module.path.stem}.{name}'"))


class ImportChanges:
    def __init__(self, project: Project, module: Module, support_source: str) -> None:
        self.project, self.module, self.support_source = project, module, support_source

    def patches(self, wanted: list[Wanted], dropped: set[cst.ImportAlias]) -> Iterator[Patch]:
        groups: dict[tuple[tuple[Import, ...], str], set[str]] = defaultdict(set)
        first_use: dict[Import | None, int] = {}
        for each in wanted:
            first_use[each.anchor] = min(each.before, first_use.get(each.anchor, each.before))
        seen = set()
        for each in sorted(wanted, key=lambda each: tree.span(each.anchor) if each.anchor else (0, 0)):
            run = self._run(each.anchor, first_use[each.anchor])
            source = self.support_source if each.source == SUPPORT_MODULE else each.source
            if (key := (self._block(each.anchor), source, each.item)) not in seen:
                seen.add(key)
                groups[run, source].add(each.item)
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
            yield from self._new_lines(run, sources, {each: source for each, (source, _) in additions.items()}, gone)

    def _block(self, anchor: Import | None) -> cst.CSTNode | None:
        return tree.parent(tree.statement(anchor)) if anchor else self.module.tree

    def _run(self, anchor: Import | None, before: int) -> tuple[Import, ...]:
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
        added = sorted(items - set(texts.values()), key=sort_key)
        if added and "#" not in tree.code(statement) and [*texts.values()] == sorted(texts.values(), key=sort_key):
            added = sorted({*added, *(texts[each] for each in aliases if each not in leaving)}, key=sort_key)
            leaving = set(aliases)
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
        self, run: tuple[Import, ...], sources: dict[str, set[str]], moved: dict[Import, str], gone: set[cst.CSTNode]
    ) -> Iterator[Patch]:
        module = self.module
        new = [(self._order(item, False), f"import {item}") for item in sources.pop("", ())]
        for source, items in sources.items():
            new.append((self._order(source, True), f"from {source} import {', '.join(sorted(items, key=sort_key))}"))
        if not run:
            yield self._at_top("\n".join(line for _, line in sorted(new)))
            return
        orders = {each: self._order(moved.get(each) or _source(each), isinstance(each, cst.ImportFrom)) for each in run}
        indent = module.indent_at(tree.span(run[0]).start)
        sections = {order[0] for each, order in orders.items() if each not in gone}
        for order, line in sorted(new):
            earlier = [each for each in run if orders[each] <= order]
            peers = [each for each in run if orders[each][0] == order[0]]
            gap = "" if order[0] in sections or indent or not sections else "\n"
            sections.add(order[0])
            is_after_gap = bool(earlier) and earlier[-1] in gone and _follows_blank_line(earlier[-1], gone)
            gap = "" if peers or is_after_gap else gap
            if peers and not set(peers) & set(earlier):
                yield insertion(module, module.line_at(tree.span(peers[0]).start).start, line, indent)
            elif earlier:
                last = [each for each in earlier if each in peers] or earlier
                yield insertion(module, module.line_at(tree.span(last[-1]).end).end, gap + line, indent)
            else:
                yield insertion(module, module.line_at(tree.span(run[0]).start).start, line + gap, indent)

    def _at_top(self, lines: str) -> Patch:
        module, body = self.module, self.module.tree.body
        first = body[1] if module.tree.get_docstring() is not None and len(body) > 1 else body[0]
        offset = start_with_comments(first)
        gap = "\n\n" if isinstance(first, cst.FunctionDef | cst.ClassDef) else "\n"
        return Patch(module.line_at(offset)._replace(end=offset), in_style(module, lines + gap, ""))


def _follows_blank_line(statement: Import, gone: set[cst.CSTNode]) -> bool:
    """Whether an import's whole section is going, so that the blank line above it is free for another."""
    line = tree.statement(statement)
    siblings = [*getattr(tree.parent(line), "body", ())]
    for each in reversed(siblings[: siblings.index(line) + 1]):
        if not isinstance(each, cst.SimpleStatementLine) or each.body[0] not in gone:
            return False
        if each.leading_lines:
            return True
    return True


def _aliases(statement: Import) -> list[cst.ImportAlias]:
    return [] if isinstance(statement.names, cst.ImportStar) else [*statement.names]


def _source(statement: Import) -> str:
    return import_source(statement) if isinstance(statement, cst.ImportFrom) else statement.names[0].evaluated_name
