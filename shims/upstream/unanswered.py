"""Finding the request that an unreadable reply was for, on a stream that carries the replies to all of them."""

from shims.upstream.messages import Unreadable
from shims.upstream.transport import Message, Receiver, RequestId


class Unanswered:
    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver
        self._waiting: set[RequestId] = set()
        self._suspects: set[RequestId] = set()
        """Requests that were waiting when a reply with no legible id came. Each that gets its own is cleared."""
        self._unclaimed: list[Unreadable] = []

    def sent(self, message: Message) -> None:
        if "method" not in message:
            return
        if "id" in message:
            self.expect(message["id"])
        elif message["method"] == "notifications/cancelled" and type(params := message.get("params")) is dict:
            self.forget(params.get("requestId"))

    def expect(self, request_id: RequestId) -> None:
        self._waiting.add(request_id)

    def received(self, message: Message) -> None:
        if "method" not in message and (request_id := self._match(message.get("id"))) is not None:
            self._waiting.remove(request_id)
            if self._unclaimed:
                self._suspects.discard(request_id)
                self._settle()

    def forget(self, request_id: object) -> None:
        """It stays a suspect, or a reply that was its own would fail another request."""
        self._waiting.discard(self._match(request_id))

    def spoiled(self, error: Unreadable) -> None:
        if not error.is_response:
            return
        if error.request_id is None:
            self._suspects |= self._waiting
            self._unclaimed.append(error)
        elif (request_id := self._match(error.request_id)) is not None:
            self._suspects.discard(request_id)
            self._fail(request_id, error)
        self._settle()

    def _match(self, request_id: object) -> RequestId | None:
        return request_id if isinstance(request_id, int | str) and request_id in self._waiting else None

    def _settle(self) -> None:
        if self._unclaimed and len(self._suspects) <= len(self._unclaimed):
            suspects, error = self._suspects & self._waiting, self._unclaimed[-1]
            self._suspects, self._unclaimed = set(), []
            for request_id in suspects:
                self._fail(request_id, error)

    def _fail(self, request_id: RequestId, error: Unreadable) -> None:
        self._waiting.discard(request_id)
        self._receiver.failed(request_id, error)
