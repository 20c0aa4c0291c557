"""What a `fastmcp` tool says that it returns, and what it does return."""

import re
import sys
from collections.abc import Iterator

import libcst as cst

from codemods.model.annotations import spelled_out
from codemods.model.parts import Handler
from codemods.sdks import results
from codemods.sdks.fastmcp.generation import came_from
from codemods.syntax import scopes, tree
from codemods.syntax.memory import remembered
from codemods.syntax.nodes import last_name
from codemods.syntax.project import Project
from codemods.syntax.values import Instance, as_class

_ALIAS = re.compile(r"\b(?:serialization_)?alias(?:_generator)? *=")

_BARE_LIST = re.compile(r"(?:[lL]ist|[tT]uple|Sequence)(?:\[Any(?:,\.\.\.)?\])?")
_ANY_DICT = re.compile(r"(?:[dD]ict|Mapping)(?:\[str,(?:Any|object)\])?")
_CONTENT = re.compile(
    r"\b(?:Image|Audio|File|(?:Call)?ToolResult|\w+Content|ContentBlock|ResourceLink|EmbeddedResource)\b"
)
_MAKES_TEXT = ("dumps", "join", "format", "strip", "lower", "upper", "model_dump_json", "read_text", "decode", "repr")


def returns(function: cst.FunctionDef) -> list[cst.BaseExpression]:
    return [each.value for each in results.returns(function) if each.value]


@remembered
def declared(project: Project, function: cst.FunctionDef) -> str:
    """The return annotation, without aliases, modules, quotes, spaces and an outer `Annotated`."""
    text = re.sub(r"""\w+\.(?=\w)|["'\s]""", "", spelled_out(project, function.returns))
    return match[1] if (match := re.match(r"Annotated\[(\w+(?:\[[^\]]*\])?),", text)) else text


def returns_content(project: Project, function: cst.FunctionDef) -> bool:
    """Whether its annotation is one for which no version makes an output schema."""
    return bool(_CONTENT.search(declared(project, function)))


@remembered
def is_bare_list(project: Project, function: cst.FunctionDef) -> bool:
    return bool(_BARE_LIST.fullmatch(declared(project, function)))


@remembered
def _result_classes(project: Project, function: cst.FunctionDef) -> list[str | cst.ClassDef]:
    """The classes in the return annotation, with the bases and the fields' classes of the project's own."""
    pending: list[cst.CSTNode] = [function.returns.annotation] if function.returns else []
    found: list[str | cst.ClassDef] = []
    for node in pending:
        for name in _names(node):
            pending += [
                each for each in project.sources(name) if isinstance(each, cst.Subscript) and each not in pending
            ]
            for cls in map(as_class, project.values(name, anywhere=True)):
                found += [cls] if cls and cls not in found else []
                if isinstance(cls, cst.ClassDef):
                    fields = (each.annotation for each in tree.inside(cls, cst.AnnAssign))
                    pending += [each for each in (*cls.bases, *fields) if each not in pending]
    return found


def standard_typed_dicts(project: Project, function: cst.FunctionDef) -> list[cst.BaseExpression]:
    """Each `typing.TypedDict` that a class of the result derives from. pydantic refuses it before Python 3.12."""
    classes = (each for each in _result_classes(project, function) if isinstance(each, cst.ClassDef))
    return [base.value for each in classes for base in each.bases if project.refers_to(base.value, "typing.TypedDict")]


def _names(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    yield from tree.inside(node, cst.Attribute)
    for word in dict.fromkeys(re.findall(r"(?<![\w.])[A-Za-z_]\w*+(?!\.)", tree.code(node))):
        yield from scopes.lookup(word, node)


@remembered
def has_aliases(project: Project, function: cst.FunctionDef) -> bool:
    """Whether the declared result may have fields with aliases, as another package's models may."""
    if returns_content(project, function):
        return False
    return any(map(_may_have_aliases, _result_classes(project, function)))


def _may_have_aliases(cls: str | cst.ClassDef) -> bool:
    if isinstance(cls, str):
        is_known = cls.partition(".")[0] in {*sys.stdlib_module_names, "pydantic", "typing_extensions", "fastmcp"}
        return "." in cls and not is_known and not _CONTENT.search(cls)
    is_configured = "model_config" in tree.code(cls) and _ALIAS.search(tree.module_of(cls).text)
    return bool(_ALIAS.search(tree.code(cls)) or is_configured) and "serialize_by_alias" not in tree.code(cls)


def may_break_schema(project: Project, handler: Handler, function: cst.FunctionDef) -> bool:
    """False where there is no output schema, or each `return` plainly fits it. What is no object gets wrapped."""
    if given := handler.option("output_schema"):
        return tree.code(given.value) not in ("None", "False")
    text, values = declared(project, function), results.returned(function)
    if text in ("", "Any", "None") or returns_content(project, function):
        return False
    is_object = re.fullmatch(r"(?:[dD]ict|Mapping)(?:\[.*\])?|(?!List$|Tuple$|Sequence$)[A-Z]\w*", text)
    if not is_object and came_from(project, handler.method) != 2:
        return False
    others = [each for each in function.decorators if each is not handler.decorator]
    is_decorated = any(last_name(each.decorator) not in ("staticmethod", "classmethod") for each in others)
    return is_decorated or values is None or not all(_fits(project, each, text) for each in values)


def _fits(project: Project, value: cst.BaseExpression, text: str) -> bool:
    sources = project.sources(value)
    calls = [each.expression if isinstance(each, cst.Await) else each for each in sources]
    callees = [last_name(each.func) if isinstance(each, cst.Call) else "" for each in calls]
    if _ANY_DICT.fullmatch(text):  # anything else but None is refused by every version alike
        return "get" not in callees and not any(re.search(r"(?:^|else |or )None$", tree.code(each)) for each in sources)
    if text == "str" and set(callees) <= set(_MAKES_TEXT):
        return True
    classes = {each.cls for each in project.values(value, anywhere=True) if isinstance(each, Instance)}
    if any(isinstance(each, cst.ClassDef) for each in classes):
        return all(isinstance(each, cst.ClassDef) and _is_model(project, each, text) for each in classes)
    return classes == {"list" if _BARE_LIST.fullmatch(text) else text} and text not in ("dict", "Dict")


def _is_model(project: Project, cls: cst.ClassDef, name: str) -> bool:
    return cls.name.value == name and any("BaseModel" in tree.code(each) for each in cls.bases)
