"""The builtins and standard-library calls through which SDK objects commonly pass."""

import libcst as cst

from codemods.syntax.annotations import annotated
from codemods.syntax.values import UNKNOWN, Evaluator, Instance, Method, Values, container, elements, one

_SAME = {"asyncio.run", "asyncio.wait_for", "asyncio.create_task", "asyncio.shield", "copy.copy", "copy.deepcopy"}
_RELISTED = {"list", "sorted", "reversed", "tuple", "set", "iter", "filter"}


def standard_call(inference: Evaluator, name: str, call: cst.Call) -> Values:
    positional = [each.value for each in call.args if not each.keyword]
    if name == "typing.cast" and len(positional) == 2:
        return annotated(inference, positional[0], call) | inference.values(positional[1])
    if positional:
        if name in _SAME or name == "functools.partial":
            return inference.values(positional[0])
        if name in _RELISTED:
            return container("list", elements(inference.values(positional[-1])))
        if name in ("next", "min", "max"):
            return elements(inference.values(positional[0]))
        if name == "enumerate":
            return container("list", container("tuple", UNKNOWN, elements(inference.values(positional[0]))))
        if name == "zip":
            return container("list", container("tuple", *(elements(inference.values(each)) for each in positional)))
        if name == "asyncio.gather":
            return container("tuple", *map(inference.values, positional))
    is_class = name.rpartition(".")[2][:1].isupper() or name in ("str", "int", "float", "bool", "dict", "list", "set")
    return one(Instance(name, origin=call)) if is_class else UNKNOWN


def standard_method(inference: Evaluator, method: Method, call: cst.Call) -> Values:
    owner = one(method.owner)
    if method.name in ("enter_context", "enter_async_context") and call.args:
        return inference.entered(inference.values(call.args[0]))
    if method.name == "run_until_complete" and call.args:
        return inference.values(call.args[0])
    if method.name in ("get", "pop", "setdefault"):
        return elements(owner, subscript=True)
    if method.name == "values":
        return container("list", elements(owner, subscript=True))
    if method.name == "items":
        return container("list", container("tuple", elements(owner), elements(owner, subscript=True)))
    return owner if method.name == "copy" else UNKNOWN
