"""What an annotation says, once its aliases are looked up."""

import re

import libcst as cst

from codemods.syntax import scopes, tree
from codemods.syntax.project import Project

_ALIASES = cst.Subscript | cst.BinaryOperation


def spelled_out(project: Project, annotation: cst.Annotation | None) -> str:
    """An annotation's text, with the project's type aliases replaced by what they stand for."""
    return _spelled_out(project, annotation.annotation, 4) if annotation else ""


def _spelled_out(project: Project, node: cst.CSTNode, depth: int) -> str:
    attributes = {tree.code(each): each for each in tree.inside(node, cst.Attribute)}

    def meaning(word: re.Match[str]) -> str:
        targets = [attributes[word[0]]] if word[0] in attributes else scopes.lookup(word[0], node)
        for source in (source for each in targets for source in project.sources(each)) if depth else ():
            if isinstance(source, _ALIASES):
                return _spelled_out(project, source, depth - 1)
            if isinstance(alias := scopes.binder(source), cst.ImportAlias):
                return scopes.imported(alias).rpartition(".")[2]
        return word[0]

    return re.sub(r"[\w.]+", meaning, tree.code(node))
