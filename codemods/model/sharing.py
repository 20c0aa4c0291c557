"""Which of a project's variables and attributes can change while it serves."""

import re

import libcst as cst

from codemods.model.library import MUTATORS
from codemods.model.usage import product_paths
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project

_STORE = r"""(?:["']\])?[ \t]*(?:[-+*/|&]?=[^=]|[:,].*[^=!<>]=[^=])"""


def chain_top(node: cst.CSTNode) -> cst.CSTNode:
    """`a.b[c].d()` for its `a`."""
    while (parent := tree.parent(node)) and (
        (isinstance(parent, cst.Attribute | cst.Subscript) and parent.value is node) or tree.call_of(node)
    ):
        node = parent
    return node


def is_target(node: cst.CSTNode) -> bool:
    """Whether an expression is assigned to or deleted."""
    holder = next(each for each in tree.ancestors(node) if not isinstance(each, cst.Element | cst.Tuple))
    return isinstance(holder, cst.Del) or scopes.binder(node) is not None


def is_written(node: cst.CSTNode) -> bool:
    """Whether a change goes through this use of a value."""
    top = chain_top(node)
    calls = [each for each in tree.inside(top, cst.Call) if tree.contains(each.func, node)]
    return is_target(top) or any(last_name(each.func) in MUTATORS for each in calls)


def _in_product(project: Project, pattern: str, name: str) -> list[cst.CSTNode]:
    """Each `name` or `x.name` in the modules whose text matches."""
    search = re.compile(pattern.encode()).search
    paths = product_paths(project, name)
    modules = filter(None, (project.load(each) for each in paths if search(project.files[each])))
    return [tree.reference(each) for module in modules for each in module.names(name)]


@remembered
def _reassigned(project: Project) -> set[str]:
    """The names in `global` and `nonlocal` statements, and the string keys that are assigned to."""
    patterns = (rb"global ([\w, ]+)", rb"nonlocal ([\w, ]+)", rb"""\[["'](\w+)["']\][ \t]*[-+*/|&]?=[^=]""")
    texts = [project.files[path] for path in product_paths(project, "")]
    found = b" ".join(each for pattern in patterns for text in texts for each in re.findall(pattern, text))
    return set(re.findall(r"\w+", found.decode()))


@remembered
def is_reassigned(project: Project, name: str) -> bool:
    """Whether a function other than a constructor sets an attribute, a global or a string key with this name."""
    if name in _reassigned(project):
        return True
    targets = (each for each in _in_product(project, rf"\.{name}\b{_STORE}", name) if isinstance(each, cst.Attribute))
    setters = (scopes.function_of(each) for each in targets if is_target(each))
    return any(each and each.name.value not in ("__init__", "__post_init__") for each in setters)


@remembered
def is_table(project: Project, name: str, is_flat: bool) -> bool:
    """Whether the collection with this name is only ever looked into, so that nothing can change it."""
    for use in _in_product(project, rf"{name}\b", name):
        is_use = scopes.is_use(use) if isinstance(use, cst.Name) else not scopes.binder(use)
        if is_use and scopes.function_of(use) and (is_written(use) or _gets_away(use, is_flat)):
            return False
    return True


def _gets_away(use: cst.CSTNode, is_flat: bool) -> bool:
    top = chain_top(use)
    holder = tree.parent(top)
    if isinstance(holder, cst.Arg) and isinstance(call := tree.parent(holder), cst.Call):
        return last_name(call.func) not in ("len", "str", "join", "dumps") and not (
            is_flat and (top is not use or last_name(call.func) in ("sorted", "list", "set", "dict", "sum"))
        )
    is_looked_at = isinstance(holder, cst.Comparison | cst.ComparisonTarget | cst.FormattedStringExpression)
    return not is_looked_at and not (is_flat and (top is not use or isinstance(holder, cst.For | cst.CompFor)))


@remembered
def matches(project: Project, pattern: str, word: str = "") -> bool:
    """Whether any module outside the tests holds this text. Only those that hold `word` are searched."""
    search = re.compile(pattern.encode()).search
    return any(
        not project.layout.is_test(path) and search(project.files[path]) for path in project.paths_mentioning(word)
    )
