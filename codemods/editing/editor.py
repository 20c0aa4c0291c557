"""How a fix changes files: as patches to their text, so that every other byte stays."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import libcst as cst

from codemods.editing import bundle
from codemods.editing.imports import ImportChanges, Wanted, anchor_for, unused
from codemods.editing.lines import in_style, insertion, removal, start_with_comments
from codemods.editing.lists import edit_list
from codemods.editing.patches import Claims, Conflict, Patch, Rendering, quote
from codemods.editing.placement import place_support
from codemods.editing.spelling import Import, after_path_change, spellings
from codemods.manifests.formats import Manifest, read_manifest
from codemods.manifests.manifest import Span as ManifestSpan
from codemods.surface.successors import current_name
from codemods.surface.tables import canonical, is_sdk
from codemods.syntax import scopes, tree
from codemods.syntax.layout import SUPPORT_MODULE
from codemods.syntax.memory import remembered
from codemods.syntax.module import Module, Span
from codemods.syntax.nodes import parameters
from codemods.syntax.project import Project
from codemods.syntax.scopes import local_name

_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.SimpleString, cst.List, cst.Dict, cst.Tuple)


@dataclass(frozen=True)
class _Removal:
    node: cst.CSTNode


@dataclass(frozen=True)
class _Argument:
    call: cst.Call
    text: str


_Step = Patch | Wanted | _Removal | _Argument


class Editor:
    """New code is given with four spaces and LF, and takes on the file's style."""

    def __init__(self, project: Project, earlier: "Editor | None" = None) -> None:
        self.project = project
        self._steps: dict[Module, dict[_Step, None]] = defaultdict(dict)
        self._claims: dict[Module, Claims] = defaultdict(Claims)
        self._attempted: list[tuple[Module, _Step]] = []
        self._manifests: dict[Path, bytes] = {}
        self._mixins: set[str] = earlier._mixins if earlier else set()
        self._support: dict[Path, tuple[bytes | None, set[str]]] = earlier._support if earlier else {}
        """For each support module, what it held before this run and the names that have been asked of it."""
        self.deployment: dict[str, None] = earlier.deployment if earlier else {}

    def attempt(self, fix: Callable[["Editor"], object]) -> bool:
        """Applies a fix whole, or not at all if it conflicts with an earlier one."""
        self._attempted, manifests = [], dict(self._manifests)
        try:
            fix(self)
        except Conflict:
            for module, step in self._attempted:
                del self._steps[module][step]
                if isinstance(step, Patch):
                    self._claims[module].release(step)
            self._manifests = manifests
            return False
        return True

    def _add(self, module: Module, step: _Step) -> None:
        if step in self._steps[module]:
            return
        if module.path in self._manifests:
            raise Conflict
        if isinstance(step, Patch):
            self._claims[module].take(step)
        self._steps[module][step] = None
        self._attempted.append((module, step))

    def text(self, node: cst.CSTNode) -> str:
        """Stands for a node's code, with other fixes applied, in new code for the same file."""
        return quote(tree.span(node))

    def quote(self, span: Span) -> str:
        """Like `text`, for a part of a node."""
        return quote(span)

    def reindented(self, node: cst.CSTNode, span: Span, like: cst.CSTNode) -> str:
        """Like `quote`, for code that moves out to the indentation of `like`. Multi-line strings stay as they are."""
        module = tree.module_of(node)
        extra = module.indent_at(span.start).removeprefix(module.indent_at(tree.span(like).start))
        strings = [*tree.inside(node, cst.SimpleString), *tree.inside(node, cst.FormattedString)]
        for line in re.finditer(f"\n({extra})", module.text[: span.end][span.start :]) if extra else ():
            start, end = (span.start + each for each in line.span(1))
            if not any(each.start < start < each.end for each in map(tree.span, strings)):
                self._add(module, Patch(Span(start, end), ""))
        return quote(span)

    def operand(self, node: cst.CSTNode) -> str:
        """Like `text`, for the left of a dot or either side of an operator."""
        return self.text(node) if isinstance(node, _ATOMS) else f"({self.text(node)})"

    def replace(self, node: cst.CSTNode, code: str, *, override: bool = False) -> None:
        """With `override`, this takes the place of another fix's replacement of the same node."""
        self.replace_span(node, tree.span(node), code, override=override)

    def replace_span(self, near: cst.CSTNode, span: Span, code: str, *, override: bool = False) -> None:
        module = tree.module_of(near)
        if (around := tree.enclosing(near, cst.FormattedString)) and around.end == '"':
            code = code.replace('"', "'")  # Before Python 3.12 an f-string cannot hold its own kind of quote.
        if "\n" in code:
            code = in_style(module, code, module.indent_at(span.start)).strip()
        self._add(module, Patch(span, code, outermost=override))

    def wrap(self, node: cst.CSTNode, function: str, *more: str) -> None:
        """Passes an expression through the function with this dotted name."""
        self.replace(node, f"{self.name(function, node)}({', '.join([self.text(node), *more])})")

    def remove(self, node: cst.BaseSmallStatement | cst.Decorator | cst.Arg | cst.ImportAlias) -> None:
        self._add(tree.module_of(node), _Removal(node))

    def add_argument(self, call: cst.Call, code: str) -> None:
        self._add(tree.module_of(call), _Argument(call, code))

    def extend(self, items: Sequence[cst.CSTNode], added: Sequence[str]) -> None:
        """Adds to a list, tuple or set that has these items."""
        module = tree.module_of(items[0])
        self._add(module, edit_list(module, [module.span(each, parentheses=True) for each in items], (), added))

    def add_parameter(self, function: cst.FunctionDef, code: str, *, last: bool = False) -> None:
        """Before those that have a default, unless it is to be `last`."""
        module, given = tree.module_of(function), [*function.params.params] or parameters(function)
        if not given:
            opening = module.text.index("(", tree.span(function.name).end) + 1
            self._add(module, Patch(Span(opening, opening), code))
            return
        later = next((each for each in given if each.default and each in function.params.params and not last), None)
        start = tree.span((later or given[-1]).name).start
        gap = module.tree.default_newline + module.indent_at(start) if module.starts_line(start) else " "
        if later:
            self._add(module, Patch(Span(start, start), f"{code},{gap}"))
        else:
            end = given[-1].default or (given[-1].annotation.annotation if given[-1].annotation else given[-1].name)
            self._add(module, edit_list(module, [Span(start, module.span(end, parentheses=True).end)], (), [code]))

    def insert_at_line(self, module: Module, offset: int, code: str) -> None:
        self._add(module, insertion(module, module.line_at(offset).start, code, module.indent_at(offset)))

    def insert_before(self, node: cst.CSTNode, code: str) -> None:
        """Lines above the statement that holds a node, and above its comments."""
        statement = tree.statement(node)
        module = tree.module_of(statement)
        indent = module.indent_at(tree.span(statement).start)
        self._add(module, insertion(module, start_with_comments(statement), code, indent))

    def insert_after(self, node: cst.CSTNode, code: str, *, last: bool = False) -> None:
        """Lines below the statement that holds a node; with `last`, below what other fixes put there."""
        statement = tree.statement(node)
        module, span = tree.module_of(statement), tree.span(statement)
        indent = module.indent_at(span.start)
        patch = insertion(module, module.line_at(span.end - 1).end, code, indent)
        self._add(module, replace(patch, rank=(-len(indent), last)))

    def name(self, dotted: str, at: cst.CSTNode) -> str:
        """How to write a name such as `mcp.types.Tool` or `mcp_support.serving` at a node. Imports it if need be."""
        source, _, name = dotted.rpartition(".")
        if spelling := self._imported_as(dotted, at):
            return spelling
        if source and (spelling := self._imported_as(source, at)) and source not in ("mcp", "typing", SUPPORT_MODULE):
            return f"{spelling}.{name}"
        spelling = name
        while not all(self._only_declares(each, dotted) for each in scopes.lookup(spelling, at)):
            spelling = ("MCP" if name[0].isupper() else "mcp_") + spelling
        item = name if spelling == name else f"{name} as {spelling}"
        anchor = anchor_for(self.project, at)
        anchor = after_path_change(self.project, anchor, at) if source == SUPPORT_MODULE else anchor
        self._add(tree.module_of(at), Wanted(source, item, anchor))
        return spelling

    def _only_declares(self, binding: cst.Name, dotted: str) -> bool:
        """Whether a binding imports this same name, in a place where it cannot be relied on."""
        alias = scopes.binder(binding)
        written = scopes.imported(alias) if isinstance(alias, cst.ImportAlias) else ""
        name = (current_name(written) or "") if is_sdk(written) else written
        return canonical(name) == canonical(dotted)

    def _imported_as(self, dotted: str, at: cst.CSTNode) -> str:
        imports = dict(_imports_by_name(tree.module_of(at)).get(canonical(dotted), ()))
        for alias, name in imports.items():
            written, spelling = scopes.imported(alias), local_name(alias)
            if tree.span(alias).start > tree.span(at).start:
                continue
            is_renamed = not alias.asname and written.rpartition(".")[2] != name.rpartition(".")[2]
            binders = {scopes.binder(each) for each in scopes.lookup(spelling, at)}
            is_only = binders == {alias} or (dotted.startswith(SUPPORT_MODULE) and binders == imports.keys())
            if not is_renamed and is_only and not tree.under_type_checking(alias):
                return written if isinstance(tree.parent(alias), cst.Import) and not alias.asname else spelling
        return ""

    def move_import(self, alias: cst.ImportAlias, dotted: str, spelling: str) -> None:
        """Imports `dotted` as `spelling` where `alias` stood."""
        source, _, name = dotted.rpartition(".")
        statement = tree.parent(alias)
        assert isinstance(statement, Import)
        self.remove(alias)
        item = (
            name
            if spelling == name and not (alias.asname and alias.evaluated_name == alias.evaluated_alias)
            else f"{name} as {spelling}"
        )
        self._add(tree.module_of(alias), Wanted(source, item, statement))

    def mix_in(self, *names: str) -> None:
        """Asks for optional bases of the classes in the support module, such as those of `PortedServer`."""
        self._mixins.update(names)

    def on_deploy(self, step: str) -> None:
        """Notes, in a sentence, what has to be set up wherever the rewritten server runs."""
        self.deployment[step] = None

    def manifest(self, path: Path) -> Manifest:
        """A manifest with the changes made to it so far."""
        manifest = read_manifest(path, self._manifests.get(path, self.project.files[path]))
        assert manifest
        return manifest

    def change_manifest(self, manifest: Manifest, replacements: dict[ManifestSpan, str]) -> None:
        if any(module.path == manifest.path and steps for module, steps in self._steps.items()):
            raise Conflict
        self._manifests[manifest.path] = manifest.replaced(replacements)

    def finish(self) -> dict[Path, bytes]:
        """The files that changed."""
        patches = {module: [*self._patches(module, steps)] for module, steps in self._steps.items() if steps}
        imports = {module: self._imports(module, patches[module]) for module in patches}
        users = [module for module in patches if any(each.source == SUPPORT_MODULE for each in imports[module][0])]
        placed = place_support(self.project, users)
        changed = dict(self._manifests)
        for module, (wanted, dropped) in imports.items():
            anchors = (each.anchor for each in wanted if each.source == SUPPORT_MODULE and each.anchor)
            first = min(anchors, key=tree.span, default=None)
            ways = spellings(self.project, module, placed[module], first) if module in placed else []
            changes = ImportChanges(self.project, module, ways)
            text = Rendering(module.text, [*changes.patches(wanted, dropped), *patches[module]]).text
            changed[module.path] = text.encode(module.encoding)
        for module, path in placed.items():
            names = {each.item.partition(" ")[0] for each in imports[module][0] if each.source == SUPPORT_MODULE}
            self._support.setdefault(path, (self.project.files.get(path), set()))[1].update(names)
        newlines = {path: module.tree.default_newline for module, path in placed.items()}
        for path, newline in newlines.items():
            existing, names = self._support[path]
            changed[path] = bundle.build(names, self._mixins, existing).replace("\n", newline).encode()
        return {path: data for path, data in changed.items() if data != self.project.files.get(path)}

    def _patches(self, module: Module, steps: Collection[_Step]) -> Iterator[Patch]:
        gone = {
            step.node for step in steps if isinstance(step, _Removal) and not isinstance(step.node, cst.ImportAlias)
        }
        added: dict[cst.CSTNode | None, list[str]] = {
            tree.parent(each): [] for each in gone if isinstance(each, cst.Arg)
        }
        for step in steps:
            if isinstance(step, Patch):
                yield step
            elif isinstance(step, _Argument):
                added.setdefault(step.call, []).append(step.text)
        yield from (removal(each, gone) for each in gone if not isinstance(each, cst.Arg))
        for call, texts in added.items():
            assert isinstance(call, cst.Call)
            if call.args:
                removed = {tree.span(each) for each in call.args if each in gone}
                yield edit_list(module, [tree.span(each) for each in call.args], removed, texts)
            else:
                end = tree.span(call).end
                yield Patch(Span(end - 1, end), f"{', '.join(texts)})")

    def _imports(self, module: Module, patches: list[Patch]) -> tuple[list[Wanted], set[cst.ImportAlias]]:
        """What to import and what to stop importing, given which uses are left after the patches."""
        steps, rendering = self._steps[module], Rendering(module.text, patches)
        dead = unused(self.project, module, rendering)
        moved = {step.node for step in steps if isinstance(step, _Removal) and isinstance(step.node, cst.ImportAlias)}

        @cache
        def written(function: cst.FunctionDef | None) -> str:
            span = function and tree.extent(function)
            inside = [each for each in patches if span and span.start <= each.span.start <= span.end]
            return " ".join((Rendering(module.text, inside) if span else rendering).written)

        def is_needed(wanted: Wanted) -> bool:
            spelling = wanted.item.rpartition(" ")[2]
            leaving = [each for each in moved if tree.parent(each) is wanted.anchor]
            was_used = [each for each in leaving if each not in dead]
            return spelling in written(wanted.anchor and scopes.function_of(wanted.anchor)) or any(
                self._successor(each) == wanted.item.partition(" ")[0] for each in was_used
            )

        return [step for step in steps if isinstance(step, Wanted) and is_needed(step)], dead | moved

    def _successor(self, alias: cst.ImportAlias) -> str:
        written = scopes.imported(alias)
        return ((is_sdk(written) and current_name(written)) or written).rpartition(".")[2]


@remembered
def _imports_by_name(module: Module) -> dict[str, list[tuple[cst.ImportAlias, str]]]:
    """Each import with the name that it has in the new SDK, under the canonical form of that name."""
    found = defaultdict(list)
    for alias in module.nodes(cst.ImportAlias):
        written = scopes.imported(alias)
        name = current_name(written) or "" if is_sdk(written) else written
        if name.rpartition(".")[0].rpartition(".")[2] == SUPPORT_MODULE:
            name = f"{SUPPORT_MODULE}.{name.rpartition('.')[2]}"
        found[canonical(name)].append((alias, name))
    return found


Fix = Callable[[Editor], object]
