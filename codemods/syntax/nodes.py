"""Reading plain syntax: names, arguments, parameters and literals."""

import libcst as cst


def dotted(node: cst.CSTNode | None) -> str:
    """`a.b.c` for a chain of plain names, otherwise the empty string."""
    if isinstance(node, cst.Attribute):
        return f"{head}.{node.attr.value}" if (head := dotted(node.value)) else ""
    return node.value if isinstance(node, cst.Name) else ""


def last_name(node: cst.CSTNode | None) -> str:
    """`c` for `c`, `a().b.c` and `c[T]`."""
    if isinstance(node, cst.Subscript):
        return last_name(node.value)
    return dotted(node.attr if isinstance(node, cst.Attribute) else node)


def argument(call: cst.Call, keyword: str, position: int | None = None) -> cst.Arg | None:
    """The argument passed under this keyword, or else at this position."""
    if named := [each for each in call.args if each.keyword and each.keyword.value == keyword]:
        return named[0]
    leading = call.args[: position + 1] if position is not None else ()
    if position is not None and len(leading) > position and not any(each.keyword or each.star for each in leading):
        return leading[position]
    return None


def parameters(function: cst.FunctionDef | cst.Lambda) -> list[cst.Param]:
    """The named parameters, without `*args` and `**kwargs`."""
    return [*function.params.posonly_params, *function.params.params, *function.params.kwonly_params]


def string_value(node: cst.CSTNode | None) -> str | None:
    """The value of a plain string literal."""
    value = node.evaluated_value if isinstance(node, cst.SimpleString | cst.ConcatenatedString) else None
    return value if isinstance(value, str) else None


def decorator_name(decorator: cst.Decorator) -> cst.BaseExpression:
    return decorator.decorator.func if isinstance(decorator.decorator, cst.Call) else decorator.decorator


def is_decorated(function: cst.FunctionDef | None, *names: str) -> bool:
    """Whether a function has a decorator with one of these last names, called or bare."""
    return function is not None and any(last_name(decorator_name(each)) in names for each in function.decorators)
