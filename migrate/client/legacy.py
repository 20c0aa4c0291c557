"""A client of 2025-11-25 and earlier: a handshake, and questions as requests from the server."""

from collections.abc import Sequence

from migrate.client.base import CLIENT_INFO, MAX_ROUNDS, Client, Introduction, outcome
from migrate.client.connection import NoReply
from migrate.client.json_values import Json, objects_in
from shims.protocol import errors, names, questions
from shims.protocol.jsonrpc import member, notification, response
from shims.upstream import Message

TASK_TTL_MS = 600_000


class LegacyClient(Client):
    _log_level: str | None = None

    async def open(self) -> None:
        self.connection.on_request = self._respond
        hello = {
            "protocolVersion": names.LEGACY_VERSIONS[0],
            "capabilities": self.capabilities,
            "clientInfo": CLIENT_INFO,
        }
        result = await self.result("initialize", hello)
        if not isinstance(version := result.get("protocolVersion"), str):
            raise NoReply("the reply to initialize names no protocol version")
        self.introduction = Introduction(
            [version], member(result, "serverInfo"), member(result, "capabilities"), result.get("instructions")
        )
        self.connection.send(notification("notifications/initialized"))

    async def request(self, method: str, params: Json) -> Message:
        return await self.connection.request(method, params)

    async def call(self, method: str, params: Json, *, log_level: str, as_task: bool) -> Json:
        if log_level != self._log_level and "logging" in self.introduction.capabilities:
            await self.request("logging/setLevel", {"level": log_level})
            self._log_level = log_level
        params = params | {"task": {"ttl": TASK_TTL_MS}} if as_task else params
        for _ in range(MAX_ROUNDS):
            reply = await self.request(method, params)
            if as_task and (task_id := member(reply, "result", "task").get("taskId")):
                return await self._task_outcome(task_id) | {"task": True}
            if not self._visited_required_urls(member(reply, "error")):
                return outcome(reply)
        raise NoReply(f"{method} still requires a visit to a URL after {MAX_ROUNDS} tries")

    async def subscribe(self, uris: Sequence[str]) -> None:
        for uri in uris:
            await self.request("resources/subscribe", {"uri": uri})

    def _respond(self, request: Message) -> None:
        method = request["method"]
        if method == "ping":
            reply = response(request["id"], {})
        elif method not in questions.METHODS:
            reply = errors.no_such_method(method).response(request["id"])
        elif self.answer:
            reply = response(request["id"], self.answer(method, member(request, "params")))
        else:
            reply = questions.refusal(method).response(request["id"])
        self.connection.send(reply)

    def _visited_required_urls(self, error: Json) -> bool:
        """This error is a question too: the client sends its user to the URLs, and then calls again."""
        if error.get("code") != errors.URL_ELICITATION_REQUIRED or not self.answer:
            return False
        elicitations = objects_in(member(error, "data").get("elicitations"))
        return {self.answer(names.ELICIT, params)["action"] for params in elicitations} == {"accept"}

    async def _task_outcome(self, task_id: object) -> Json:
        reply = await self.request("tasks/result", {"taskId": task_id})
        if "error" not in reply and "content" not in member(reply, "result"):
            # `mcp` 1.x gives an empty result for a task that failed, and the cause only in its status.
            task = member(await self.request("tasks/get", {"taskId": task_id}), "result")
            if task.get("status") in ("failed", "cancelled"):
                cause = task.get("statusMessage") or task["status"]
                return {"error": {"code": errors.INTERNAL_ERROR, "message": cause}}
        return outcome(reply)
