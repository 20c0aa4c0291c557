"""A client of 2026-07-28: everything in each request's `_meta`, and questions as `input_required` results."""

import asyncio
from collections.abc import Sequence

from migrate.client.base import (
    CAPABILITIES,
    CLIENT_INFO,
    LISTINGS,
    MAX_ROUNDS,
    METHOD_NOT_FOUND,
    QUESTIONS,
    TOOLS,
    Answerer,
    Client,
    Introduction,
    outcome,
)
from migrate.client.connection import Connection, NoReply
from migrate.client.headers import mirrored
from migrate.client.json_values import Json, object_at, objects_in
from shims.upstream import Message

VERSION = "2026-07-28"
PREFIX = "io.modelcontextprotocol/"
TASKS = PREFIX + "tasks"
WITH_TASKS: Json = {PREFIX + "clientCapabilities": CAPABILITIES | {"extensions": {TASKS: {}}}}
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
CACHEABLE = ("server/discover", "resources/read", *(listing.method for listing in LISTINGS))
RETIRED_CODES = (-32002, -32042)
POLL_SECONDS = 0.1


class ModernClient(Client):
    def __init__(self, connection: Connection, answer: Answerer) -> None:
        super().__init__(connection, answer)
        connection.on_request = self._refuse
        self._input_schemas: dict[str, Json] = {}

    async def open(self) -> None:
        result = await self.result("server/discover", {})
        if not isinstance(versions := result.get("supportedVersions"), list):
            raise NoReply("the reply to server/discover names no protocol version")
        self.introduction = Introduction(
            [str(version) for version in versions],
            object_at(result, "_meta", PREFIX + "serverInfo"),
            object_at(result, "capabilities"),
            result.get("instructions"),
        )

    def enveloped(self, method: str, params: Json) -> tuple[str, Json, dict[str, str]]:
        """The request with its `_meta` and headers. What `params` already has in `_meta` wins."""
        meta = {
            PREFIX + "protocolVersion": VERSION,
            PREFIX + "clientInfo": CLIENT_INFO,
            PREFIX + "clientCapabilities": CAPABILITIES,
            **params.get("_meta", {}),
        }
        schema = self._input_schemas.get(params["name"], {}) if method == "tools/call" else {}
        return method, params | {"_meta": meta}, mirrored(meta[PREFIX + "protocolVersion"], method, params, schema)

    async def request(self, method: str, params: Json) -> Message:
        reply = await self.connection.request(*self.enveloped(method, params))
        self._check(method, reply)
        if method == TOOLS.method:
            for tool in objects_in(object_at(reply, "result").get("tools")):
                self._input_schemas[str(tool.get("name"))] = object_at(tool, "inputSchema")
        return reply

    async def call(self, method: str, params: Json, *, log_level: str, as_task: bool) -> Json:
        meta = {**params.get("_meta", {}), PREFIX + "logLevel": log_level, **(WITH_TASKS if as_task else {})}
        retry: Json = {}
        for _ in range(MAX_ROUNDS):
            reply = await self.request(method, params | retry | {"_meta": meta})
            result = object_at(reply, "result")
            if result.get("resultType") == "task":
                return await self._task_outcome(result.get("taskId")) | {"task": True}
            if result.get("resultType") != "input_required":
                return outcome(reply)
            retry = {"inputResponses": self._answers(object_at(result, "inputRequests"))}
            if "requestState" in result:
                retry["requestState"] = result["requestState"]
        raise NoReply(f"{method} still requires input after {MAX_ROUNDS} rounds")

    async def subscribe(self, uris: Sequence[str]) -> None:
        wanted: Json = {f"{kind}ListChanged": True for kind in ("tools", "prompts", "resources")}
        wanted["resourceSubscriptions"] = list(uris)
        stream = self.connection.open_stream(*self.enveloped("subscriptions/listen", {"notifications": wanted}))
        waiting = asyncio.create_task(self.connection.wait_until(self.acknowledged, self.connection.timeout))
        await asyncio.wait([stream, waiting], return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()

    def acknowledged(self) -> bool:
        return any(message["method"] == ACKNOWLEDGED for message in self.connection.notifications)

    def _answers(self, requests: Json) -> Json:
        answers = {}
        for key in requests:
            request = object_at(requests, key)
            if request.get("method") not in QUESTIONS:
                raise NoReply(f"inputRequests holds {request.get('method')}, which is not a question")
            answers[key] = self.answer(request["method"], object_at(request, "params"))
        return answers

    async def _task_outcome(self, task_id: object) -> Json:
        handle = {"taskId": task_id, "_meta": WITH_TASKS}
        answered: set[str] = set()
        clock = asyncio.get_running_loop().time
        deadline = clock() + self.connection.timeout
        while clock() < deadline:
            reply = await self.request("tasks/get", handle)
            task = object_at(reply, "result")
            if "error" in reply:
                return outcome(reply)
            if task.get("status") == "cancelled":
                return {"error": {"message": task.get("statusMessage") or "cancelled"}}
            if task.get("status") in ("completed", "failed"):
                return outcome(task)
            if fresh := {key: value for key, value in object_at(task, "inputRequests").items() if key not in answered}:
                answered.update(fresh)
                await self.result("tasks/update", handle | {"inputResponses": self._answers(fresh)})
            await asyncio.sleep(POLL_SECONDS)
        raise NoReply(f"the task did not finish within {self.connection.timeout:g} s")

    def _check(self, method: str, reply: Message) -> None:
        if "error" in reply:
            if (code := object_at(reply, "error").get("code")) in RETIRED_CODES:
                self.breach(f"{method} gave error {code}, which {VERSION} has retired")
            return
        result = object_at(reply, "result")
        cacheable = method in CACHEABLE and result.get("resultType") != "input_required"
        required = ("resultType", "ttlMs", "cacheScope") if cacheable else ("resultType",)
        if missing := [member for member in required if member not in result]:
            self.breach(f"the result of {method} lacks {', '.join(missing)}")

    def _refuse(self, request: Message) -> None:
        self.breach(f"the server sent a request of its own, {request['method']}")
        self.connection.send({"id": request["id"], "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}})
