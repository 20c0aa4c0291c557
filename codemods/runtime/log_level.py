from collections.abc import Callable
from typing import Any, TypeVar

from mcp import types

from codemods.runtime.lowlevel.request_context import request_ctx

_ThresholdT = TypeVar("_ThresholdT")


def log_threshold(stored: _ThresholdT, convert: Callable[[Any], Any] = str) -> _ThresholdT:
    """The `logLevel` that the current request names, or else the level that `logging/setLevel` stored."""
    ctx = request_ctx.get(None)
    level = ctx.meta.get(types.LOG_LEVEL_META_KEY) if ctx and ctx.meta else None
    threshold: _ThresholdT = convert(level) if isinstance(level, str) else stored
    return threshold
