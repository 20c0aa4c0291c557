"""Print the names and types that an installed SDK defines, as one of the tables in `codemods/surface`.

Run it with the interpreter that holds the SDK:

    python scripts/record_surface.py mcp mcp_types > codemods/surface/mcp2.json
"""

import ast
import collections.abc
import contextlib
import importlib
import importlib.metadata
import inspect
import json
import sys
import types
import typing
import warnings
from pathlib import Path

PACKAGES = sys.argv[1:]
SDK_PACKAGES = ("mcp", "mcp_types", "fastmcp")
URL_TYPES = ("AnyUrl", "AnyHttpUrl", "FileUrl", "HttpUrl")
TRANSPARENT = (collections.abc.Awaitable, collections.abc.Coroutine)
CONTAINERS = (collections.abc.Iterable, collections.abc.AsyncIterable, contextlib.AbstractAsyncContextManager)

modules, classes, functions = {}, {}, {}


def inside(module, packages=SDK_PACKAGES):
    return str(module).partition(".")[0] in packages


def full_name(thing):
    return f"{thing.__module__}.{thing.__qualname__.partition('[')[0]}"


def encode(hint, depth=0):
    """A type as a list of alternatives, each `[name, *arguments]`. Types that lead to no SDK class are left out."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if depth > 6:
        return []
    if hasattr(hint, "__value__"):
        return encode(hint.__value__, depth + 1)
    if hint is typing.Self:
        return [["self"]]
    if origin in (typing.Union, types.UnionType):
        return [option for argument in arguments for option in encode(argument, depth + 1)]
    if origin in (typing.Annotated, typing.ClassVar, typing.Final):
        return encode(arguments[0], depth + 1)
    if origin in TRANSPARENT:
        return encode(arguments[-1], depth + 1) if arguments else []
    kind = origin or hint
    if not isinstance(kind, type):
        return []
    if inside(kind.__module__):
        return [[full_name(kind)]]
    if kind.__name__ in URL_TYPES:
        return [[f"pydantic.{kind.__name__}"]]
    inner = [encode(argument, depth + 1) for argument in arguments if argument is not ...]
    if not any(inner):
        return []
    if issubclass(kind, collections.abc.Mapping):
        return [["dict", *inner]]
    if kind is tuple and ... not in arguments:
        return [["tuple", *inner]]
    return [["list", inner[0]]] if issubclass(kind, CONTAINERS) else []


def evaluate(annotation, namespace):
    if annotation is None:
        return []
    try:
        source = annotation.value if isinstance(annotation, ast.Constant) else ast.unparse(annotation)
        return encode(eval(source, namespace))
    except Exception:
        return []


def statements(body):
    """The statements of a block, with those under `if` and `try`."""
    for node in body:
        yield node
        if isinstance(node, ast.If | ast.Try):
            yield from statements(node.body + node.orelse)


def signature(node, namespace):
    arguments = node.args
    names = [argument.arg for argument in arguments.posonlyargs + arguments.args if argument.arg not in ("self", "cls")]
    names += ["*"] * bool(arguments.vararg or arguments.kwonlyargs) + [each.arg for each in arguments.kwonlyargs]
    entry = {"parameters": names + ["**"] * bool(arguments.kwarg)}
    if returns := evaluate(node.returns, namespace):
        entry["returns"] = returns
    return entry | ({"async": True} if isinstance(node, ast.AsyncFunctionDef) else {})


def instance_attributes(method, namespace):
    hints = {each.arg: each.annotation for each in method.args.args + method.args.kwonlyargs}
    for node in ast.walk(method):
        for target in node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]:
            if isinstance(target, ast.Attribute) and ast.unparse(target.value) == "self":
                value = getattr(node, "value", None)
                guess = value.func if isinstance(value, ast.Call) else hints.get(getattr(value, "id", None))
                yield target.attr, evaluate(getattr(node, "annotation", guess), namespace)


def record_class(cls, node, namespace):
    fields, methods = {}, {}
    for member in statements(node.body):
        if isinstance(member, ast.AnnAssign):
            fields[ast.unparse(member.target)] = evaluate(member.annotation, namespace)
        elif isinstance(member, ast.Assign):
            fields |= {ast.unparse(target): [] for target in member.targets}
        elif isinstance(member, ast.ClassDef):
            fields[member.name] = []
        elif isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
            decorators = " ".join(map(ast.unparse, member.decorator_list))
            if "property" in decorators:
                fields[member.name] = evaluate(member.returns, namespace)
            elif ".setter" not in decorators:
                methods[member.name] = signature(member, namespace)
            for name, hint in instance_attributes(member, namespace):
                fields[name] = fields.get(name) or hint
    if root := getattr(cls, "__pydantic_fields__", {}).get("root"):
        fields["root"] = encode(root.annotation)
    bases = [base for base in cls.__mro__[1:] if base is not object]
    entry = {"bases": list(dict.fromkeys(map(full_name, bases))), "fields": fields, "methods": methods}
    entry["bases"] = [name for name in entry["bases"] if name != full_name(cls)]
    classes[full_name(cls)] = {key: value for key, value in entry.items() if value}
    for base in bases:
        if not inside(base.__module__):
            classes.setdefault(full_name(base), {"fields": {name: [] for name in vars(base) if name[0] != "_"}})


def origin_of(value, own_name):
    """Where a module's attribute is defined; empty when that is the module itself, or unknown."""
    if inspect.ismodule(value):
        return value.__name__
    if (inspect.isclass(value) or inspect.isfunction(value)) and inside(value.__module__):
        return "" if full_name(value) == own_name or "<" in full_name(value) else full_name(value)
    return ""


def record_module(name, path):
    tree = ast.parse(path.read_bytes())
    try:
        module = importlib.import_module(name)
    except BaseException:  # it needs an extra that is not installed, so only its own definitions can be listed
        modules[name] = {node.name: "" for node in statements(tree.body) if hasattr(node, "name")}
        return
    namespace = dict(vars(module))
    for node in statements(tree.body):
        if isinstance(node, ast.ImportFrom) and node not in tree.body:
            with contextlib.suppress(Exception):
                exec(ast.unparse(node), namespace)
    names = modules[name] = {}
    for attribute in sorted({*vars(module), *getattr(module, "__all__", ()), *namespace}):
        with contextlib.suppress(Exception):
            value = getattr(module, attribute)
            if not inspect.ismodule(value) and (attribute[:2] != "__" or attribute in ("__version__", "__getattr__")):
                names[attribute] = origin_of(value, f"{name}.{attribute}")
    for node in statements(tree.body):
        if isinstance(node, ast.ClassDef) and inspect.isclass(cls := namespace.get(node.name)):
            if full_name(cls) == f"{name}.{node.name}":
                record_class(cls, node, namespace)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            functions[f"{name}.{node.name}"] = signature(node, namespace)


def main():
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(sys.stderr):
        for package in PACKAGES:
            home = Path(importlib.import_module(package).__file__).parent
            for path in sorted(home.rglob("*.py")):
                parts = [part for part in path.relative_to(home.parent).with_suffix("").parts if part != "__init__"]
                if parts[-1] != "__main__":
                    record_module(".".join(parts), path)
    print(f'{{"version":"{importlib.metadata.version(PACKAGES[0])}"', end="")
    for title, table in (("modules", modules), ("classes", classes), ("functions", functions)):
        rows = (f'"{key}":{json.dumps(table[key], separators=(",", ":"))}' for key in sorted(table))
        print(f',\n"{title}":{{\n' + ",\n".join(rows) + "\n}", end="")
    print("}")


if __name__ == "__main__":
    main()
