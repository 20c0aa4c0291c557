"""What the text of a fold must look like to hold a certain node. A form may find too much, but never too little."""

import re

import libcst as cst

_LETTER = r"[^\0-/:-@\[-^`{-\x7f]"  # Unlike `\w`, it takes in the combining marks that a name may hold.
_VARIABLE = rf"(?<!\.)(?<!{_LETTER}){_LETTER}++"
_SPACE = r"[\s\\]*+"
_NEXT_WORD = rf"(?:(?<=#)[^\r\n]*+)?+{_SPACE}({_LETTER}+)"  # A comment may stand for any sign, which it can follow.

WORD = re.compile(f"{_LETTER}+")
MAY_BE_BOUND = re.compile(rf"{_VARIABLE}(?![.(\[])")
MAY_BE_READ = re.compile(rf"{_VARIABLE}(?! *=(?!\s*[=}}!:]))")  # `f"{x=}"` reads `x`.
ATTRIBUTE = re.compile(rf"[.#](?={_NEXT_WORD})")
KEYWORD = re.compile(rf"[(,#](?={_NEXT_WORD}{_SPACE}[=#])")

IN_TABLES = (
    *(cst.Dict, cst.DictElement, cst.List, cst.Tuple, cst.Element, cst.UnaryOperation, cst.Name, cst.Comment),
    *(cst.SimpleString, cst.ConcatenatedString, cst.Integer, cst.Float, cst.Imaginary, cst.Ellipsis),
)
NEVER_FOLDED = (
    *(cst.FunctionDef, cst.ClassDef, cst.NameItem),
    *(cst.Import, cst.ImportFrom, cst.ImportAlias, cst.ImportStar),
)
SPELLED_WITH: dict[type, str] = {
    **{kind: kind.__name__.lower() for kind in (cst.Return, cst.Yield, cst.Raise, cst.Await, cst.Try, cst.With)},
    **{kind: kind.__name__.lower() for kind in (cst.Continue, cst.Break, cst.Del, cst.Assert, cst.Lambda)},
    cst.WithItem: "with",
    cst.ExceptHandler: "except",
    cst.MatchClass: "case",
    cst.Param: "lambda",  # The parameters of a `def` are never folded.
}
