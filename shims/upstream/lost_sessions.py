"""Telling a server that has forgotten a session from one that refuses a request.

The specification says 404, but servers also say 400 and 401, in any words or none. A wrong yes sends a call twice,
and a wrong no refuses its caller for good, so a case in doubt is put to the server: does it refuse a ping alike?
"""

import re

from shims.upstream.transport import Refused, RequestId

_SAYS_SO = re.compile(r"session|not initiali[sz]ed", re.IGNORECASE)
_ABOUT_THE_REQUEST = (-32601, -32602)


def is_certain(refusal: Refused, request_id: RequestId | None) -> bool:
    if request_id is not None and refusal.body and refusal.body.get("id") == request_id:
        return False
    return refusal.status in (404, 410) or (refusal.status in (400, 401, 403) and bool(_SAYS_SO.search(str(refusal))))


def is_possible(refusal: Refused, *, with_callers_credentials: bool) -> bool:
    """A caller whose token has expired comes back with a new one, and wants the same session."""
    if _SAYS_SO.search(str(refusal)):
        return refusal.status in (400, 401, 403, 404, 410)
    if refusal.body and refusal.body["error"].get("code") in _ABOUT_THE_REQUEST:
        return False
    return refusal.status in (400, 404) or (refusal.status == 401 and not with_callers_credentials)
