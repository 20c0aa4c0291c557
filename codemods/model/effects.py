"""What running a piece of code does, and whose values it works on. What cannot be followed counts as an effect."""

import libcst as cst

from codemods.model.calls import outcome_of
from codemods.model.frames import Frame, Outcome
from codemods.model.library import Does, Shape
from codemods.model.ownership import SCALAR, UNKNOWN, Owner, Value, either, holding
from codemods.model.sharing import is_target
from codemods.model.variables import item, member, variable
from codemods.syntax import tree
from codemods.syntax.project import Project

SUPPRESS = "contextlib.suppress"
_COMPREHENSIONS = cst.ListComp | cst.SetComp | cst.GeneratorExp


def outermost_frame(project: Project, questions: frozenset[cst.CSTNode] = frozenset()) -> Frame:
    return Frame(project, questions, _evaluate)


def _evaluate(frame: Frame, node: cst.CSTNode) -> Outcome:
    match node:
        case cst.Attribute() | cst.Subscript() if is_target(node):
            return SCALAR, frame.value(node.value).writing
        case cst.Name():
            return variable(frame, node)
        case cst.Attribute():
            return (SCALAR, Does.NOTHING) if tree.call_of(node) else member(frame, node.value, node.attr.value, node)
        case cst.Subscript():
            return item(frame, node)
        case cst.Call():
            return outcome_of(frame, node)
        case cst.WithItem():
            is_inert = isinstance(node.item, cst.Call) and frame.project.refers_to(node.item.func, SUPPRESS)
            return UNKNOWN, Does.NOTHING if is_inert else Does.ACTS
        case cst.Await():
            return frame.value(node.expression), Does.NOTHING if isinstance(node.expression, cst.Call) else Does.ACTS
    return _composed(frame, node), Does.NOTHING


def _composed(frame: Frame, node: cst.CSTNode) -> Value:
    match node:
        case cst.NamedExpr() | cst.Element() | cst.DictElement():
            return frame.value(node.value)
        case cst.StarredElement() | cst.StarredDictElement():
            return frame.value(node.value).element
        case cst.IfExp():
            return frame.one_of([node.body, node.orelse])
        case cst.BooleanOperation():
            return frame.one_of([node.left, node.right])
        case cst.BinaryOperation():
            left, right = frame.value(node.left), frame.value(node.right)
            if left == SCALAR and not isinstance(node.operator, cst.Multiply):
                return SCALAR
            both = either((left, right))
            return Value(both.shape, Owner.OWN, both.element.owner, left.kind)
        case cst.List() | cst.Tuple() | cst.Set() | cst.Dict():
            return holding(map(frame.value, node.elements)) if node.elements else Value(Shape.HOLDER)
        case cst.ListComp() | cst.SetComp() | cst.GeneratorExp() | cst.DictComp():
            return holding([frame.value(node.elt if isinstance(node, _COMPREHENSIONS) else node.value)])
        case cst.Lambda() | cst.Yield():
            return Value(Shape.OBJECT)
    return SCALAR
