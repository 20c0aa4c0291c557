"""Why a request is turned away, in the terms of RFC 6750."""

_STATUSES = {
    None: 401,
    "invalid_request": 400,
    "invalid_token": 401,
    "insufficient_scope": 403,
    "temporarily_unavailable": 503,
}


class Denial(Exception):
    """`reason` goes into a header, so it never quotes the request. `error` is None if no credential was offered."""

    def __init__(self, error: str | None, reason: str) -> None:
        super().__init__(reason)
        self.error = error
        self.status = _STATUSES[error]
