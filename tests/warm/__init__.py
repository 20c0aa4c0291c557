"""A stand-in for `python` that starts in milliseconds, because its SDK is already imported.

`warm_python("mcp2")` is the path of a program that takes `[-B] [-W FILTER] (SCRIPT | -c CODE | -m MODULE) ARGS...`.
Start it like any other: the code runs with the caller's directory, environment and stdio, gets its signals, and gives
its exit status. Use `python_with` to test what start-up itself does: the locale, or which modules load.
"""

from tests.warm.interpreters import warm_migrate, warm_python

__all__ = ["warm_migrate", "warm_python"]
