"""What a server's error to `initialize` says about the revisions that it speaks."""

from shims.protocol import errors, names
from shims.upstream import Message


def older_version(error: Message) -> str | None:
    """The newest Legacy revision that the error names, in its data or its text, other than the one refused."""
    return next((version for version in names.LEGACY_VERSIONS[1:] if version in str(error)), None)


def is_modern_only(error: Message) -> bool:
    """A Legacy server may refuse for reasons of its own, such as a missing key, and must then get nothing Modern."""
    if older_version(error):
        return False
    names_modern = any(sign in str(error) for sign in (names.MODERN, "io.modelcontextprotocol/", "_meta"))
    return names_modern or error.get("code") in (errors.UNSUPPORTED_VERSION, errors.METHOD_NOT_FOUND)
