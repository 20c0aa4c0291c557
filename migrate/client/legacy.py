"""A client of 2025-11-25 and earlier: a handshake, and questions as requests from the server."""

from collections.abc import Sequence

from migrate.client.base import (
    CAPABILITIES,
    CLIENT_INFO,
    MAX_ROUNDS,
    METHOD_NOT_FOUND,
    QUESTIONS,
    Client,
    Introduction,
    outcome,
)
from migrate.client.connection import NoReply
from migrate.client.json_values import Json, object_at, objects_in
from shims.upstream import Message

VERSION = "2025-11-25"
URL_ELICITATION_REQUIRED = -32042
INTERNAL_ERROR = -32603
TASK_TTL_MS = 600_000


class LegacyClient(Client):
    _log_level: str | None = None

    async def open(self) -> None:
        self.connection.on_request = self._respond
        hello = {"protocolVersion": VERSION, "capabilities": CAPABILITIES, "clientInfo": CLIENT_INFO}
        result = await self.result("initialize", hello)
        if not isinstance(version := result.get("protocolVersion"), str):
            raise NoReply("the reply to initialize names no protocol version")
        self.introduction = Introduction(
            [version], object_at(result, "serverInfo"), object_at(result, "capabilities"), result.get("instructions")
        )
        self.connection.send({"method": "notifications/initialized"})

    async def request(self, method: str, params: Json) -> Message:
        return await self.connection.request(method, params)

    async def call(self, method: str, params: Json, *, log_level: str, as_task: bool) -> Json:
        if log_level != self._log_level and "logging" in self.introduction.capabilities:
            await self.request("logging/setLevel", {"level": log_level})
            self._log_level = log_level
        params = params | {"task": {"ttl": TASK_TTL_MS}} if as_task else params
        for _ in range(MAX_ROUNDS):
            reply = await self.request(method, params)
            if as_task and (task_id := object_at(reply, "result", "task").get("taskId")):
                return await self._task_outcome(task_id) | {"task": True}
            if not self._visited_required_urls(object_at(reply, "error")):
                return outcome(reply)
        raise NoReply(f"{method} still requires a visit to a URL after {MAX_ROUNDS} tries")

    async def subscribe(self, uris: Sequence[str]) -> None:
        for uri in uris:
            await self.request("resources/subscribe", {"uri": uri})

    def _respond(self, request: Message) -> None:
        if request["method"] in QUESTIONS:
            response: Json = {"result": self.answer(request["method"], object_at(request, "params"))}
        elif request["method"] == "ping":
            response = {"result": {}}
        else:
            response = {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
        self.connection.send({"id": request["id"], **response})

    def _visited_required_urls(self, error: Json) -> bool:
        """This error is a question too: the client sends its user to the URLs, and then calls again."""
        if error.get("code") != URL_ELICITATION_REQUIRED:
            return False
        elicitations = objects_in(object_at(error, "data").get("elicitations"))
        return {self.answer("elicitation/create", params)["action"] for params in elicitations} == {"accept"}

    async def _task_outcome(self, task_id: object) -> Json:
        reply = await self.request("tasks/result", {"taskId": task_id})
        if "error" not in reply and "content" not in object_at(reply, "result"):
            # `mcp` 1.x gives an empty result for a task that failed, and the cause only in its status.
            task = object_at(await self.request("tasks/get", {"taskId": task_id}), "result")
            if task.get("status") in ("failed", "cancelled"):
                return {"error": {"code": INTERNAL_ERROR, "message": task.get("statusMessage") or task["status"]}}
        return outcome(reply)
